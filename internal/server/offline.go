package server

import (
	"charter/api"
	"charter/internal/driver"
	"charter/internal/engine"
	"charter/internal/home"
	"charter/internal/job"
	"charter/internal/policy"
	"charter/internal/site"
	"charter/internal/unit"
	"charter/internal/world"
)

// Spec returns a request as a server of the site would read it at a time. An error is an *api.Error.
func Spec(r api.JobRequest, s *site.Site, now unit.Time) (*job.Spec, error) {
	spec, err := buildSpec(r, s)
	if err != nil {
		return nil, err
	}
	return spec, validate(spec, now)
}

// QuoteOn answers with a quote, or else a frontier, as a server of the site would if it had no jobs and every
// host were up. It needs no server, and leaves out the time to send a job's folder.
func QuoteOn(dir home.Dir, s *site.Site, r api.JobRequest, frontier bool) (*api.Answer, error) {
	policies, err := policy.Choose(s.Policy)
	if err != nil {
		return nil, err
	}
	moment := now()
	spec, err := Spec(r, s, moment)
	if err == nil && frontier {
		err = checkFrontier(spec)
	}
	if err != nil {
		return nil, err
	}
	driver.NewTraffic(string(dir), s).Reckon(spec, driver.Inheritance{})
	e := engine.New(s, policies, world.Records{}, moment)
	tellNews(e, s.Feeds(moment), moment)
	e.Advance(moment)
	e.Step(moment, world.Submit{Spec: spec, Quote: true, Offers: true, Frontier: frontier})
	out := e.Take()
	for ; len(out.Answers) == 0; out = e.Take() {
		e.Step(moment, out.Searches[0]())
	}
	if err := out.Answers[0].Err; err != nil {
		return nil, rejected(err)
	}
	answer := renderAnswer(e, s, out.Answers[0], spec)
	outlookOf(out.Answers[0]).addRange(&answer.Prospect, r.Range, policies)
	return answer, nil
}
