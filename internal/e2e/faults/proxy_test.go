package faults

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

const (
	// pageSize is the most that a list returns at once, so that a small application has lists of several pages.
	pageSize = 4
	// requestTimeout exceeds the two seconds for which the server holds the first object of a new kind.
	requestTimeout = 3 * time.Second
)

// proxy stands between one run's engine and the server.
type proxy struct {
	t        *testing.T
	scenario scenario
	dice     *dice
	record   *record
	// actor is nil unless the run has several operations at once, each with a proxy of its own.
	actor *actor

	front      *httptest.Server
	server     *url.URL
	upstream   *http.Client
	restarting sync.WaitGroup
}

func newProxy(t *testing.T, s scenario, d *dice, r *record) *proxy {
	p := &proxy{t: t, scenario: s, dice: d, record: r}
	var err error
	p.server, err = url.Parse(plane.Config().Host)
	require.NoError(t, err)
	p.upstream, err = rest.HTTPClientFor(plane.Config())
	require.NoError(t, err)
	p.front = httptest.NewServer(p)
	t.Cleanup(func() {
		p.front.Close()
		p.restarting.Wait()
	})
	return p
}

func (p *proxy) config() *rest.Config {
	return &rest.Config{Host: p.front.URL, Timeout: requestTimeout}
}

func (p *proxy) note(format string, args ...any) {
	if p.actor != nil {
		format = p.actor.String() + ": " + format
	}
	p.record.note(format, args...)
}

// request is one that has been read whole.
type request struct {
	*http.Request
	body []byte
}

func (r request) isWatch() bool { return r.URL.Query().Get("watch") == "true" }

func (r request) isWrite() bool {
	return r.Method != http.MethodGet && !r.URL.Query().Has("dryRun") && !bytes.Contains(r.body, []byte(`"dryRun"`))
}

// fitting returns the faults that can befall a request, the most particular last.
func (p *proxy) fitting(r request) []fault {
	general := []fault{throttled, serverError, gatewayTimeout, hang}
	switch {
	case r.isWatch():
		return []fault{throttled, serverError, expiredWatch}
	case r.URL.Path == "/api":
		return []fault{throttled, noDiscovery}
	case r.URL.Path == "/apis":
		return []fault{noDiscovery, staleGroup}
	case r.URL.Query().Has("continue"):
		return append(general, expiredToken)
	case !r.isWrite():
		return general
	}
	faults := slices.Concat(general, []fault{lostReply, errorAfterWrite})
	if r.Method != http.MethodPost && bytes.Contains(r.body, []byte(`"resourceVersion"`)) {
		faults = append(faults, conflict)
	}
	if p.record.current() == secondSync {
		faults = append(faults, restart)
	}
	return faults
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, incoming *http.Request) {
	body, err := io.ReadAll(incoming.Body)
	if err != nil {
		cut()
	}
	r := request{incoming, body}
	kind := p.dice.roll(p.fitting(r))
	if p.actor != nil && kind != none && strings.HasSuffix(r.URL.Path, "/"+inventoryName) && claimIn(body).Activity == ended {
		p.actor.releaseSpoiled.Store(true)
	}
	switch {
	case kind != none:
		p.inject(kind, w, r)
	case r.isWatch():
		p.stream(w, r)
	default:
		relay(w, p.forward(r))
	}
}

// cut ends the handler and closes the client's connection.
func cut() { panic(http.ErrAbortHandler) }

// answer is the server's, read whole. Its code is zero if there was none.
type answer struct {
	code   int
	header http.Header
	body   []byte
}

func (a answer) succeeded() bool { return a.code/100 == 2 }

func relay(w http.ResponseWriter, a answer) {
	if a.code == 0 {
		cut()
	}
	maps.Copy(w.Header(), a.header)
	w.Header().Del("Content-Length")
	w.WriteHeader(a.code)
	_, _ = w.Write(a.body) // The client may have left.
}

// forward sends a request on, and records the answer even if the client does not wait for it.
func (p *proxy) forward(r request) answer {
	query := r.URL.Query()
	if limit, _ := strconv.Atoi(query.Get("limit")); limit > pageSize {
		query.Set("limit", strconv.Itoa(pageSize))
	}
	header := r.Header.Clone()
	header.Del("Accept-Encoding")
	sent := time.Now()
	a := p.send(r.Method, url.URL{Path: r.URL.Path, RawQuery: query.Encode()}, header, r.body)
	if a.code == 0 {
		p.dice.settle(unreachable, true)
	}
	var obj metav1.PartialObjectMetadata
	if r.isWrite() && a.succeeded() && json.Unmarshal(a.body, &obj) == nil && obj.UID != "" {
		p.record.saw(&obj)
	}
	if p.actor != nil && r.isWrite() && a.succeeded() {
		p.actor.wrote(newChange(p.t, r, a, sent))
	}
	p.note("%s %s write=%t: %d %s %s", r.Method, r.URL.Path, r.isWrite(), a.code, obj.Name, obj.UID)
	return a
}

func (p *proxy) send(method string, target url.URL, header http.Header, body []byte) answer {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	outgoing, err := http.NewRequestWithContext(ctx, method, p.server.ResolveReference(&target).String(), bytes.NewReader(body))
	if err != nil {
		p.t.Error(err)
		return answer{}
	}
	outgoing.Header = header
	response, err := p.upstream.Do(outgoing)
	if err != nil {
		return answer{}
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err != nil {
		return answer{}
	}
	return answer{response.StatusCode, response.Header, body}
}

func (p *proxy) stream(w http.ResponseWriter, r request) {
	p.note("WATCH %s", r.URL.Path)
	reverse := httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { r.SetURL(p.server) },
		Transport:    p.upstream.Transport,
		ErrorLog:     slog.NewLogLogger(slog.DiscardHandler, slog.LevelError),
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { cut() },
	}
	reverse.ServeHTTP(w, r.Request)
}
