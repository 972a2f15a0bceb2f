"""The coarse series of a whole run: a bounded number of buckets that widen as the run goes on."""

import os

from jupyter_tfwatch.record import codec, paths, writer
from jupyter_tfwatch.record.schema import Bucket, Sample

MOST_BUCKETS = 600


def bucket_of(sample: Sample) -> Bucket:
    used = sample.used_bytes
    return Bucket(sample.t, sample.t, used, used, sample.threads, sample.gpu_bytes)


def merged(buckets: list[Bucket]) -> Bucket:
    gpu = [each.gpu_bytes for each in buckets if each.gpu_bytes is not None]
    return Bucket(
        buckets[0].t,
        buckets[-1].until,
        min(each.low_bytes for each in buckets),
        max(each.high_bytes for each in buckets),
        max(each.threads for each in buckets),
        max(gpu, default=None),
    )


class SeriesWriter:
    def __init__(self, directory: str, earlier: list[Bucket], on_error: writer.OnError) -> None:
        self._path = os.path.join(directory, paths.SERIES)
        self._on_error = on_error
        self._buckets = earlier
        self._open: list[Bucket] = []
        self._width_s = 2.0

    def add(self, sample: Sample) -> None:
        self._open.append(bucket_of(sample))
        if sample.t - self._open[0].t >= self._width_s:
            self._close_bucket()
        elif len(self._open) > 100:
            self._open = [merged(self._open)]

    def _close_bucket(self) -> None:
        self._buckets.append(merged(self._open))
        self._open = []
        try:
            if len(self._buckets) > MOST_BUCKETS:
                self._halve()
            else:
                with open(writer.open_private(self._path), "ab", buffering=0) as file:
                    file.write(codec.encode(self._buckets[-1]))
        except OSError as error:
            self._on_error(error)

    def _halve(self) -> None:
        old = self._buckets
        self._buckets = [merged(old[start : start + 2]) for start in range(0, len(old), 2)]
        self._width_s = max(self._width_s, (old[-1].until - old[0].t) / len(self._buckets))
        writer.replace_file(self._path, b"".join(map(codec.encode, self._buckets)))
