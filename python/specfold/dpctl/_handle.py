"""What dpctl's classes have in common."""


class Handle:
    @property
    def __name__(self) -> str:
        kind: type = type(self)
        return kind.__name__

    def addressof_ref(self) -> int:
        """A number that identifies this object. It is not a handle of the C interface."""
        return id(self)


class Capsule:
    """Stands in for a PyCapsule, which dpctl itself would mistake for a SYCL object."""

    def __init__(self, held: object) -> None:
        self._held = held

    def peek(self) -> object:
        if self._held is None:
            raise TypeError("the capsule has been used already")
        return self._held

    def take(self) -> object:
        held, self._held = self.peek(), None
        return held
