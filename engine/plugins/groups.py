from engine.plugins.common.groups import Group as Group
from engine.plugins.common.groups import Grouped as Grouped
