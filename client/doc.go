// Package client calls charter's HTTP API.
//
//	c, err := client.Local()
//	...
//	answer, err := c.Submit(ctx, api.JobRequest{Command: []string{"make"}, Dir: dir, Env: os.Environ()})
//	...
//	job, err := c.Wait(ctx, answer.ID)
//
// A refusal is an answer, not an error. An error from the server is an *api.Error.
//
// Every call but Stop outlives a restart of the server: when a connection is lost, it connects anew and
// asks again. That is safe because a submit carries a key, logs resume from an offset, and the other
// requests change nothing the second time.
package client
