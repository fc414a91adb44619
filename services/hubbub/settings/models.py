from hubbub.settings.base import SettingsGroup


class ModelSettings(SettingsGroup):
    pass
