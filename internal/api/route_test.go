package api

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/softib/softib/internal/limitstest"
)

// A part is the service of the test's routes, and also its own view of the other parts.
// The host "hN" is in part N, and the master manager in the last part.
type part struct {
	number  int
	all     *[]*part
	server  Server
	url     string
	client  *Client
	answers int
}

type question struct {
	Host string `json:"host"`
	// Refusers are the parts that refuse.
	Refusers []int `json:"refusers" range:"0..9"`
}

func (q question) OwnerNode() string { return q.Host }

func (p *part) answer(_ context.Context, q question) ([]int, error) {
	if q.Host == "last" && p.number < len(*p.all)-1 {
		return nil, NotHere(errors.New("there is no such host"))
	}
	if slices.Contains(q.Refusers, p.number) {
		return nil, WithCode(fmt.Errorf("part %d refuses", p.number), "refused")
	}
	p.answers++
	return []int{p.number}, nil
}

var (
	askHere   = View("test/here", "", Here, (*part).answer)
	askAll    = View("test/all", "", Gather, (*part).answer)
	tellAll   = Action("test/each", "", EachPart, (*part).answer)
	askAny    = Action("test/any", "", AnyPart, (*part).answer)
	askOwner  = Private("test/owner", "", AtOwner, (*part).answer)
	askMaster = View("test/master", "", AtMaster, (*part).answer)
	askLeader = Internal("test/leader", AtLeader, (*part).answer)
	greet     = NewStream("test/stream", "", Views, "text/plain", func(_ *part, _ context.Context, q question, w http.ResponseWriter) error {
		_, err := io.WriteString(Flushing(w), "hello "+q.Host)
		return err
	})
)

func (p *part) clientOf(number int) *Client {
	if number == p.number {
		return nil
	}
	return (*p.all)[number].client
}

func (p *part) Others() (clients []*Client) {
	for number := range *p.all {
		if number != p.number {
			clients = append(clients, p.clientOf(number))
		}
	}
	return clients
}

func (p *part) Owner(name string) (*Client, error) {
	if number := int(name[1] - '0'); number < len(*p.all) {
		return p.clientOf(number), nil
	}
	return nil, errors.New("its part is away")
}

func (p *part) Master(context.Context) *Client { return p.clientOf(len(*p.all) - 1) }
func (p *part) Leader() *Client                { return p.clientOf(0) }

func startParts(t *testing.T, n int) (all []*part) {
	for number := range n {
		p := &part{number: number, all: &all}
		if p.server.Provide(p); n > 1 {
			p.server.Peers = p
		}
		listening := httptest.NewServer(p.server.Handler())
		t.Cleanup(listening.Close)
		p.url, p.client = listening.URL, &Client{Dial: func(ctx context.Context) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", listening.Listener.Addr().String())
		}}
		all = append(all, p)
	}
	return all
}

func TestSpans(t *testing.T) {
	for _, c := range []struct {
		route Route[question, []int]
		q     question
		want  string
		// answered has how often each part ran the handler.
		answered [3]int
	}{
		{askHere, question{}, "[1] <nil>", [3]int{0, 1, 0}},
		{askAll, question{}, "[1 0 2] <nil>", [3]int{1, 1, 1}},
		{askAll, question{Refusers: []int{2}}, "[1 0] part 2 refuses", [3]int{1, 1, 0}},
		{askAll, question{Refusers: []int{1}}, "[] part 1 refuses", [3]int{}},
		{tellAll, question{}, "[1] <nil>", [3]int{1, 1, 1}},
		{askAny, question{Refusers: []int{1}}, "[0] <nil>", [3]int{1, 0, 0}},
		{askAny, question{Refusers: []int{0, 1, 2}}, "[] part 1 refuses", [3]int{}},
		{askAny, question{Host: "last", Refusers: []int{2}}, "[] part 2 refuses", [3]int{}},
		{askOwner, question{Host: " h2 "}, "[2] <nil>", [3]int{0, 0, 1}},
		{askOwner, question{Host: "h1"}, "[1] <nil>", [3]int{0, 1, 0}},
		{askOwner, question{Host: "h7"}, "[] its part is away", [3]int{}},
		{askMaster, question{}, "[2] <nil>", [3]int{0, 0, 1}},
		{askLeader, question{}, "[0] <nil>", [3]int{1, 0, 0}},
	} {
		parts := startParts(t, 3)
		got, err := c.route.Call(t.Context(), &parts[1].server, c.q)
		answered := [3]int{parts[0].answers, parts[1].answers, parts[2].answers}
		if fmt.Sprint(got, err) != c.want || answered != c.answered {
			t.Errorf("%s %+v: got %v, %v from %v; want %s from %v", c.route.Name, c.q, got, err, answered, c.want, c.answered)
		}
	}
}

func TestAFabricThatIsNotInPartsAnswersEverySpanItself(t *testing.T) {
	only := startParts(t, 1)[0]
	for _, route := range []Route[question, []int]{askHere, askAll, tellAll, askAny, askOwner, askMaster, askLeader} {
		if got, err := route.Call(t.Context(), only.client, question{Host: "h5"}); err != nil || !slices.Equal(got, []int{0}) {
			t.Errorf("%s: got %v, %v", route.Name, got, err)
		}
	}
}

func TestACodeCrossesPartsAndReachesTheClient(t *testing.T) {
	_, err := askOwner.Call(t.Context(), startParts(t, 2)[0].client, question{"h1", []int{1}})
	if err == nil || err.Error() != "part 1 refuses" || CodeOf(err) != "refused" {
		t.Errorf("got %v, with the code %q", err, CodeOf(err))
	}
}

func TestRunChecksTheRequestToo(t *testing.T) {
	p := new(part)
	if _, err := askAll.Run(t.Context(), p, question{Refusers: []int{10}}); err == nil || p.answers != 0 {
		t.Errorf("a request out of range was answered %d times: %v", p.answers, err)
	}
	if got, err := askAll.Run(t.Context(), p, question{}); err != nil || len(got) != 1 {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestWhatTheMuxServes(t *testing.T) {
	p := startParts(t, 2)[0]
	relay := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := p.client.Relay(greet.Declaration, w, r); err != nil {
			Refuse(w, http.StatusBadGateway, err)
		}
	}))
	defer relay.Close()
	longest := limitstest.Most("One request to the control socket", "16 MiB")
	for _, c := range []struct{ method, url, body, want string }{
		{"GET", p.url + "/v1/test/all", "", "200 [0,1]"},
		{"POST", p.url + "/v1/part/test/all", "{}", "200 [0]"},
		{"GET", p.url + "/v1/test/each", "", "405"},
		{"POST", p.url + "/v1/test/leader", "{}", "404"},
		{"POST", p.url + "/v1/test/all", `{"refusers": [10]}`, `400 {"error":"each of refusers must be a whole number from 0 to 9, not 10"}`},
		{"POST", p.url + "/v1/test/all", "{}" + strings.Repeat(" ", longest-2), "200 [0,1]"},
		{"POST", p.url + "/v1/test/all", strings.Repeat(" ", longest+1), `400 {"error":"the request is longer than 16 MiB"}`},
		{"POST", relay.URL, `{"host": " h1"}`, "200 hello h1"},
		{"POST", relay.URL, `{"host": 1}`, `502 {"error":"host must be a string, not 1"}`},
	} {
		req, _ := http.NewRequestWithContext(t.Context(), c.method, c.url, strings.NewReader(c.body))
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(resp.Body)
		resp.Body.Close()
		if got := fmt.Sprintf("%d %s", resp.StatusCode, body); !strings.HasPrefix(got, c.want) {
			t.Errorf("%s %s: got %s, want %s", c.method, c.url, got, c.want)
		}
	}
}

func TestEachReachIncludesThoseBefore(t *testing.T) {
	for reach, want := range map[Reach]int{Views: 4, Actions: 6, Privileged: 7, BetweenParts: 8} {
		if got := len(Routes(reach)); got != want {
			t.Errorf("reach %d has %d routes, want %d", reach, got, want)
		}
	}
}
