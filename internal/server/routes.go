package server

import (
	"context"
	"net/http"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"charter/api"
)

// largestHeader is large since, to resume logs, a client gives a position in each that is still open.
const largestHeader = 4 << 20

func (s *server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		writeError(w, notFound("there is no route %s %.100s; /openapi.yaml lists them", r.Method, r.URL.Path))
	})
	r := router{humago.New(mux, apiConfig()), s}

	route(r, "POST /v1/jobs", "submit", "Submit a job", s.submit)
	route(r, "POST /v1/quotes", "quote", "Ask what a submit would answer, and book nothing", s.quote)
	route(r, "POST /v1/frontiers", "frontier", "Ask for offers that trade time for money, and book nothing", s.frontier)
	route(r, "GET /v1/jobs", "list", "List jobs, newest first: by default the unfinished and the 20 that finished last", s.list)
	route(r, "GET /v1/jobs/{id}", "get", "Get a job, with why it waits and its first attempts", s.get)
	route(r, "GET /v1/jobs/{id}/attempts", "attempts", "List a job's attempts that have ended", s.attempts)
	route(r, "GET /v1/jobs/{id}/wait", "wait", "Get a job once it has finished, or the timeout has passed", s.wait)
	r.frames("GET /v1/jobs/{id}/logs", "logs", "Stream a job's output, one frame a line")
	route(r, "GET /v1/jobs/{id}/outputs", "outputs", "Describe what has come back from a job's hosts", s.outputs)
	route(r, "GET /v1/jobs/{id}/checkpoints", "checkpoints", "Describe the checkpoints that have come back, as a folder to fetch", s.checkpoints)
	route(r, "DELETE /v1/jobs/{id}/outputs", "discard", "Drop a finished job's outputs and checkpoints from the server", s.discard)
	route(r, "POST /v1/jobs/{id}/fetched", "fetched", "Say that a job's outputs are in place", s.fetched)
	r.upgrade("GET /v1/cargo", "cargo", "Switch to the protocol that carries folders and outputs")
	route(r, "POST /v1/jobs/{id}/cancel", "cancel", "Order a job to stop", s.cancel)
	route(r, "POST /v1/jobs/{id}/extend", "extend", "Ask for a new time limit, deadline or budget", s.extend)
	route(r, "GET /v1/calendar", "calendar", "List who has what, and when", s.calendar)
	route(r, "GET /v1/spend", "spend", "Sum up the money that is spent and held, by job and by period", s.spend)
	route(r, "GET /v1/machines", "machines", "List every machine that was asked for, with its bill", s.machines)
	route(r, "GET /v1/hosts", "hosts", "List the hosts, and the rented machines that are not gone", s.hosts)
	route(r, "POST /v1/hosts/drain", "drain", "Start nothing new on some hosts", s.drain)
	route(r, "POST /v1/hosts/maintenance", "maintenance", "Keep some hosts free for a while", s.maintenance)
	route(r, "POST /v1/hosts/lost", "lost", "Confirm that nothing runs on some hosts which cannot be reached", s.lost)
	route(r, "POST /v1/hosts/resume", "resume", "End the drain of some hosts, and drop their maintenance", s.resume)
	route(r, "GET /v1/status", "status", "Describe the server", s.status)
	route(r, "POST /v1/stop", "stop", "End the server, and reply once it has gone; tasks run on", s.stop)
	allowLaterFields(r.api.OpenAPI().Components.Schemas)
	return mux
}

// allowLaterFields keeps a client that is generated from the document working when a reply gains a field.
func allowLaterFields(schemas huma.Registry) {
	for name, schema := range schemas.Map() {
		if !strings.HasSuffix(name, "Request") {
			schema.AdditionalProperties = nil
		}
	}
}

// Huma has these settings only as package variables.
func init() { huma.NewError, huma.DefaultArrayNullable = fromHuma, false }

// apiConfig is not huma's default, which has a docs page that loads scripts from the internet.
func apiConfig() huma.Config {
	return huma.Config{
		OpenAPI: &huma.OpenAPI{
			OpenAPI: "3.1.0",
			Info: &huma.Info{
				Title:       "charter",
				Version:     "1",
				Description: "Served on the Unix socket server.sock in the state folder.",
			},
			Components: &huma.Components{Schemas: huma.NewMapRegistry("#/components/schemas/", huma.DefaultSchemaNamer)},
		},
		OpenAPIPath:                  "/openapi",
		Formats:                      map[string]huma.Format{"application/json": strictJSON},
		DefaultFormat:                "application/json",
		RejectUnknownQueryParameters: true,
	}
}

type router struct {
	api    huma.API
	server *server
}

// withBody is the input or the output of a handler that has nothing but a body.
type withBody[T any] struct{ Body T }

// route adds a handler whose reply is one JSON value.
func route[In, Out any](r router, pattern, id, summary string, handle func(context.Context, *In) (*Out, error)) {
	huma.Register(r.api, operation(pattern, id, summary), func(ctx context.Context, in *In) (*withBody[Out], error) {
		out, err := handle(ctx, in)
		if err != nil {
			return nil, r.server.publicError(err)
		}
		return &withBody[Out]{*out}, nil
	})
}

// frames adds the route for logs.
func (r router) frames(pattern, id, summary string) {
	op := operation(pattern, id, summary)
	schemas := r.api.OpenAPI().Components.Schemas
	content := func(mediaType string, t reflect.Type) map[string]*huma.MediaType {
		return map[string]*huma.MediaType{mediaType: {Schema: schemas.Schema(t, true, "")}}
	}
	op.Responses = map[string]*huma.Response{
		"200":     {Description: "OK", Content: content(framesMediaType, reflect.TypeFor[api.LogFrame]())},
		"default": {Description: "Error", Content: content("application/json", reflect.TypeFor[api.Error]())},
	}
	huma.Register(r.api, op, r.server.logs)
}

// upgrade adds the route for cargo.
func (r router) upgrade(pattern, id, summary string) {
	op := operation(pattern, id, summary)
	op.DefaultStatus = http.StatusSwitchingProtocols
	huma.Register(r.api, op, r.server.carry)
}

func operation(pattern, id, summary string) huma.Operation {
	method, path, _ := strings.Cut(pattern, " ")
	return huma.Operation{
		Method: method, Path: path, OperationID: id, Summary: summary,
		MaxBodyBytes:     api.LargestBody,
		SkipValidateBody: true, // see strict
	}
}

// optional is a parameter for which zero is a value like any other.
type optional[T any] struct {
	value T
	given bool
}

// Schema implements huma.SchemaProvider.
func (optional[T]) Schema(registry huma.Registry) *huma.Schema {
	return huma.SchemaFromType(registry, reflect.TypeFor[T]())
}

// Receiver implements huma.ParamWrapper.
func (o *optional[T]) Receiver() reflect.Value { return reflect.ValueOf(&o.value).Elem() }

// OnParamSet implements huma.ParamReactor.
func (o *optional[T]) OnParamSet(given bool, _ any) { o.given = given }

func (o *optional[T]) pointer() *T {
	if !o.given {
		return nil
	}
	return &o.value
}
