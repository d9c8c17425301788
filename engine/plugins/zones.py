from engine.plugins.common.zones import zone_of as zone_of
