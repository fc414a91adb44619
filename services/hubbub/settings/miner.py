from hubbub.settings.base import SettingsGroup


class MinerSettings(SettingsGroup):
    pass
