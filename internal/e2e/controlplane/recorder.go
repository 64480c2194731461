package controlplane

import (
	"io"
	"net/http"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
)

// Request is one HTTP request, as it was sent. Whether the server accepted it is not recorded.
type Request struct {
	Method string
	// Path has no query.
	Path   string
	DryRun bool
}

// Recorder notes the requests that pass through the transports it wraps. The zero value is ready to use.
type Recorder struct {
	mu       sync.Mutex
	requests []Request
}

// Wrap returns a transport that records and then calls next. Pass it to a rest.Config's Wrap.
func (r *Recorder) Wrap(next http.RoundTripper) http.RoundTripper {
	return recordingTransport{recorder: r, next: next}
}

// Requests returns the requests since the last Reset, in order.
func (r *Recorder) Requests() []Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.requests)
}

// Writes returns those of Requests that could have changed something: neither reads nor dry runs.
func (r *Recorder) Writes() []Request {
	return slices.DeleteFunc(r.Requests(), func(req Request) bool { return req.Method == http.MethodGet || req.DryRun })
}

// Reset forgets the requests so far.
func (r *Recorder) Reset() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.requests = nil
}

func (r *Recorder) add(req Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.requests = append(r.requests, req)
}

type recordingTransport struct {
	recorder *Recorder
	next     http.RoundTripper
}

func (t recordingTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	t.recorder.add(Request{Method: req.Method, Path: req.URL.Path, DryRun: isDryRun(req)})
	return t.next.RoundTrip(req)
}

// isDryRun looks where the server does: in the query, except for a deletion with a body. A body that cannot be
// read counts as a real write.
func isDryRun(req *http.Request) bool {
	if req.Method != http.MethodDelete || req.ContentLength == 0 {
		return req.URL.Query().Has("dryRun")
	}
	if req.GetBody == nil {
		return false
	}
	body, err := req.GetBody()
	if err != nil {
		return false
	}
	defer body.Close()
	encoded, err := io.ReadAll(body)
	if err != nil {
		return false
	}
	var options metav1.DeleteOptions
	_, _, err = scheme.Codecs.UniversalDeserializer().Decode(encoded, nil, &options)
	return err == nil && len(options.DryRun) > 0
}
