package cgroup

// HasFreezer reports whether the cell can be frozen, which takes version 2. The freezer of version 1
// would catch the cell's own thread, and a process in it cannot be killed until someone thaws it.
func (c *Cell) HasFreezer() bool { return c.unified() }

// Freeze has the cell's processes frozen, and reports whether they all are by now.
func (c *Cell) Freeze() (frozen bool, err error) {
	err = write(c.group.Unified, "cgroup.freeze", "1")
	return total(c.group.Unified, "cgroup.events", "frozen") == 1, err
}

// Thaw undoes Freeze. A process that is started before that is born frozen.
func (c *Cell) Thaw() error { return write(c.group.Unified, "cgroup.freeze", "0") }
