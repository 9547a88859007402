package driver

import (
	"context"
	"time"

	"charter/internal/job"
	"charter/internal/runner"
)

// followAfter is how long a task must last for its logs to be copied while it runs.
const followAfter = 100 * time.Millisecond

// courier passes on a part's reports in order, each Ended once what its task left is here. All the tasks
// that end during one collection share the next, so short tasks do not cost a round trip each.
type courier struct {
	*visit
	part    *part
	ctx     context.Context
	dismiss context.CancelFunc
	posted  chan struct{}

	inbox []runner.Report
}

func (l *line) newCourier(p *part) *courier {
	c := &courier{visit: l.visit(p.terms.Job), part: p, posted: make(chan struct{}, 1)}
	c.ctx, c.dismiss = context.WithCancel(c.visit.ctx)
	if p.collected == nil {
		p.collected = map[int]job.Result{}
	}
	l.errands.Go(c.run)
	return c
}

func (c *courier) post(reports []runner.Report) {
	c.inbox = append(c.inbox, reports...)
	poke(c.posted)
}

func (c *courier) run() {
	var running *job.Task
	for {
		c.await(running)
		var ended []*ending
		var waiting []runner.Report
		c.locked(func() { waiting, ended = c.sort() })
		if len(ended) > 0 {
			c.collect(ended)
		}
		if c.ctx.Err() != nil {
			return
		}
		c.locked(func() {
			for _, e := range ended {
				c.part.collected[e.task.Index] = e.result
			}
			c.pass(waiting)
			running = c.part.running
		})
	}
}

// ending is a task that has ended. Its result changes if what it left cannot be had.
type ending struct {
	task   job.Task
	result job.Result
}

// sort passes on the reports that wait for nothing. It returns the rest, and the tasks that they wait for.
func (c *courier) sort() (waiting []runner.Report, ended []*ending) {
	reports, first := c.inbox, len(c.inbox)
	c.inbox = nil
	for i, report := range reports {
		_, collected := c.part.collected[report.Task]
		if task := c.part.grant.task(report.Task); report.Kind == runner.Ended && !collected && task != nil {
			ended, first = append(ended, &ending{*task, report.Result}), min(first, i)
		}
	}
	c.pass(reports[:first])
	return reports[first:], ended
}

func (c *courier) pass(reports []runner.Report) {
	p := c.part
	if p.courier != c || c.ctx.Err() != nil {
		return
	}
	for i, report := range reports {
		switch report.Kind {
		case runner.Began:
			p.running = p.grant.task(report.Task)
		case runner.Ended:
			p.running = nil
			if result, collected := p.collected[report.Task]; collected {
				reports[i].Result = result
			}
		}
	}
	c.report(p.grant.take(p, reports)...)
	p.grant.tendSaves()
}

// await waits for reports, and meanwhile copies the logs of the task that is running, if any.
func (c *courier) await(running *job.Task) {
	if running != nil && c.remote {
		ctx, stop := context.WithCancel(c.ctx)
		stopped := make(chan struct{})
		go func() {
			defer close(stopped)
			client, _ := c.depot() // that of a link is there from the start
			for pause := followAfter; sleep(ctx, pause); pause = longestPause {
				_ = client.FollowLogs(ctx, c.config.Home, c.logs(*running)) // what stays wrong shows when they are collected
			}
		}()
		defer func() {
			stop()
			<-stopped
		}()
	}
	select {
	case <-c.posted:
	case <-c.ctx.Done():
	}
}
