// Charter is a batch scheduler that says when a job will be done before it runs.
package main

import (
	"os"

	"charter/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
