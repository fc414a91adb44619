from hubbub.settings.base import SettingsGroup


class IngestSettings(SettingsGroup):
    pass
