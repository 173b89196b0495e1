"""The exceptions and the warning of the package."""


class Error(Exception):
    """A job has failed. It is raised as such if a file cannot be written."""


class InputError(Error, ValueError):
    """A keyword's value, an array or a file is wrong."""


class NoDeviceError(Error):
    """There is no OpenCL device, or none has the memory for the job."""


class DeviceError(Error):
    """The device has hung, or has failed its checks three times in a row."""


class ForkError(Error):
    """The process was forked after its parent had run a job."""


class QuernWarning(UserWarning):
    """What the command line would print as a warning."""
