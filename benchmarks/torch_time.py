"""The CPU time that is spent inside calls to torch."""

import time

from torch.overrides import TorchFunctionMode


class TimeInTorch(TorchFunctionMode):
    seconds = 0.0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        began = time.process_time()
        result = function(*args, **(kwargs or {}))
        self.seconds += time.process_time() - began
        return result
