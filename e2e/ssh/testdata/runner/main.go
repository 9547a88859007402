// This is charter as far as a host runs it. It builds far faster than the whole when package time is replaced.
package main

import (
	"os"

	"charter/internal/driver/depot"
)

func main() { os.Exit(depot.Main(os.Args[2:])) }
