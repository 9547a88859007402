package cli

import "runtime/debug"

// version returns what the Go tool stamped on this binary: a tag, or a date and a commit.
func version() string {
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
		return build.Main.Version
	}
	return "(devel)"
}
