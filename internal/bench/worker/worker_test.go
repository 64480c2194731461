package worker_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/syncline-io/syncline/internal/bench/worker"
)

func ExampleMeter() {
	var meter worker.Meter
	meter.Count(http.MethodGet, &url.URL{Path: "/apis"})
	meter.Count(http.MethodPost, &url.URL{Path: "/api/v1/namespaces"})
	traffic := meter.Take()
	fmt.Println(traffic.Requests, traffic.Writes, traffic.Discovery)
	// Output: 2 1 1
}

func TestMeterTellsRequestsApart(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") }))
	defer server.Close()
	for request, want := range map[string]worker.Traffic{
		"GET /apis/apps/v1":                  {Discovery: 1, MostInFlight: 1},
		"GET /openapi/v3/apis/apps/v1":       {Discovery: 1, MostInFlight: 1},
		"GET /api/v1/secrets":                {MostInFlight: 1},
		"GET /apis/apps/v1/deployments":      {MostInFlight: 1},
		"GET /api/v1/secrets?watch=true":     {Watches: 1, OpenWatches: 1, InARow: 1},
		"DELETE /api/v1/namespaces/a":        {Writes: 1, MostInFlight: 1},
		"POST /api/v1/namespaces?dryRun=All": {DryRuns: 1, MostInFlight: 1},
	} {
		t.Run(request, func(t *testing.T) {
			var meter worker.Meter
			method, path, _ := strings.Cut(request, " ")
			response, err := meter.Wrap(http.DefaultTransport).RoundTrip(httptest.NewRequest(method, server.URL+path, nil))
			if err != nil {
				t.Fatal(err)
			}
			_, err = io.ReadAll(response.Body)
			want.Requests, want.Received = 1, 2
			if got := meter.Take(); err != nil || got != want {
				t.Errorf("got %+v and %v, want %+v", got, err, want)
			}
			response.Body.Close()
			meter.Take()
			if got := meter.Take(); got != (worker.Traffic{}) {
				t.Errorf("after the answer is closed, %+v remains", got)
			}
		})
	}
}

func TestMeterCountsOverlappingRequestsAsOneRoundTrip(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer server.Close()
	// A letter begins its request, and ends it when it comes again. The request w is a watch.
	for script, want := range map[string]int{"aabbcc": 3, "abcabc": 1, "abacbc": 2, "abbcca": 2, "waaw": 2} {
		var meter worker.Meter
		open := map[rune]io.Closer{}
		for _, name := range script {
			if body := open[name]; body != nil {
				body.Close()
				continue
			}
			target := fmt.Sprintf("%s/api/v1/pods?watch=%t", server.URL, name == 'w')
			response, err := meter.Wrap(http.DefaultTransport).RoundTrip(httptest.NewRequest(http.MethodGet, target, nil)) // The script does.
			if err != nil {
				t.Fatal(err)
			}
			open[name] = response.Body
		}
		if got := meter.Take().InARow; got != want {
			t.Errorf("%s: got %d in a row, want %d", script, got, want)
		}
	}
}

func TestServeReportsEachJobApart(t *testing.T) {
	var meter worker.Meter
	var out bytes.Buffer
	err := worker.Serve(strings.NewReader(`{"Task": "create"} {"Task": "keep"}`), &out, &meter,
		func(_ context.Context, job worker.Job, _ *worker.Report) error {
			if job.Task == worker.Keep {
				return errors.New("refused")
			}
			meter.Count(http.MethodPost, &url.URL{})
			return nil
		})
	var first, second worker.Report
	reports := json.NewDecoder(&out)
	if err := errors.Join(err, reports.Decode(&first), reports.Decode(&second)); err != nil {
		t.Fatal(err)
	}
	if first.Writes != 1 || first.Error != "" || first.Peak == 0 || second.Writes != 0 || second.Error != "refused" {
		t.Errorf("got %+v and %+v", first, second)
	}
}
