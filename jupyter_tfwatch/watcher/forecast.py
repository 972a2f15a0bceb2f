"""Early warnings: one for each resource that nears its limit, or grows steadily towards it."""

from collections import deque
from collections.abc import Iterator

from jupyter_tfwatch.record.derived import steady_growth
from jupyter_tfwatch.record.schema import Alert, Progress, Sample, Survey

_NEAR = 0.9
_NEAR_FOR_THREADS = 0.8
_EASED = 0.6
_RISE = 0.02  # of the limit: less than this is a plateau, however high
_FEWEST_EPOCHS = 5
_TREND_STEP_S, _TREND_POINTS = 3.0, 9
_WORTH_TELLING_S = 120.0


class Forecast:
    def __init__(self) -> None:
        self._told: dict[str, int] = {}  # the level at which each resource was warned of
        self._lowest: dict[str, int] = {}
        self._epochs: deque[tuple[int, int]] = deque(maxlen=12)  # epoch, lowest RSS in it
        self._trend: deque[Sample] = deque(maxlen=_TREND_POINTS)

    def alerts(
        self, sample: Sample, survey: Survey | None, thread_limit: int | None, progress: Progress
    ) -> Iterator[Alert]:
        own_bytes = sample.rss_bytes + (survey.children_bytes if survey else 0)
        used, limit = sample.used_bytes, sample.limit_bytes or 0
        trend = (
            self._by_epoch(sample, own_bytes, progress) if progress.epoch else self._by_time(sample)
        )
        # Judged by its own growth: on a shared machine the level is mostly other people's.
        near = self._nears("memory", own_bytes, used, limit, _NEAR)
        candidates = [(trend or Alert(sample.t, "memory", used, limit), bool(trend) or near)]
        if thread_limit:
            count = sample.threads
            near = self._nears("threads", count, count, thread_limit, _NEAR_FOR_THREADS)
            candidates.append((Alert(sample.t, "threads", count, thread_limit), near))
        if survey and survey.shm_total_bytes and survey.shm_used_bytes is not None:
            used, limit = survey.shm_used_bytes, survey.shm_total_bytes
            near = self._nears("shm", used, used, limit, _NEAR)
            candidates.append((Alert(sample.t, "shm", used, limit), near))
        for alert, is_due in candidates:
            if alert.used < _EASED * self._told.get(alert.resource, 0):
                del self._told[alert.resource]
            if is_due and alert.resource not in self._told:
                self._told[alert.resource] = alert.used
                yield alert

    def _nears(self, resource: str, own: int, used: int, limit: int, share: float) -> bool:
        lowest = self._lowest[resource] = min(own, self._lowest.get(resource, own))
        return bool(limit) and used >= share * limit and own - lowest > _RISE * limit

    def _by_epoch(self, sample: Sample, own_bytes: int, progress: Progress) -> Alert | None:
        epochs, epoch = self._epochs, progress.epoch or 0
        self._trend.clear()
        if epochs and epoch == epochs[-1][0]:
            epochs[-1] = (epoch, min(own_bytes, epochs[-1][1]))
            return None
        if epochs and epoch < epochs[-1][0]:
            epochs.clear()
        finished = [each for each in epochs if each[0] > 1]  # the first includes compiling
        epochs.append((epoch, own_bytes))
        if len(finished) < _FEWEST_EPOCHS or not sample.limit_bytes or not progress.epochs:
            return None
        if not steady_growth([size for _, size in finished], 2**20):
            return None
        per_epoch = (finished[-1][1] - finished[0][1]) / (finished[-1][0] - finished[0][0])
        reached_at = epoch + int((sample.limit_bytes - sample.used_bytes) / per_epoch)
        # A trend is not trusted far beyond the stretch that it was seen over.
        if reached_at > progress.epochs or reached_at - epoch > 20 * epoch:
            return None
        used, limit = sample.used_bytes, sample.limit_bytes
        return Alert(sample.t, "memory", used, limit, per_epoch, reached_at, progress.epochs)

    def _by_time(self, sample: Sample) -> Alert | None:
        points = self._trend
        if points and sample.t - points[-1].t < _TREND_STEP_S:
            return None
        points.append(sample)
        if len(points) < _TREND_POINTS or sample.used_bytes < (sample.limit_bytes or 2**62) / 2:
            return None
        sizes = [each.rss_bytes for each in points]
        still_rising = sizes[-1] > sizes[-2] + 2**20
        if not sample.limit_bytes or not still_rising or not steady_growth(sizes, 2**20):
            return None
        rate = (sizes[-1] - sizes[0]) / (sample.t - points[0].t)
        left_s = (sample.limit_bytes - sample.used_bytes) / rate
        alert = Alert(
            sample.t, "memory", sample.used_bytes, sample.limit_bytes, seconds_left=left_s
        )
        return alert if left_s < _WORTH_TELLING_S else None
