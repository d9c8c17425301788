from engine.plugins.common.progress import REPORT_SECONDS as REPORT_SECONDS
from engine.plugins.common.progress import Progress as Progress
