"""umtune for Python: `load` reads recordings, and `annotations` names a program's objects.

The other modules are the reports and sweeps that the umtune command starts.
"""

from umtune.recording import Recording, load

__all__ = ["Recording", "load"]
