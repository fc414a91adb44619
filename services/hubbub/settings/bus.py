from hubbub.settings.base import SettingsGroup


class BusSettings(SettingsGroup):
    pass
