package fake

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"

	"github.com/syncline-io/syncline/sync/cluster"
)

// maxBodyBytes is the API server's limit on a request.
const maxBodyBytes = 3 << 20

// RESTConfig returns a new configuration with which client-go, controller-runtime and package kube reach this cluster.
// Its transport answers in memory, on the caller's goroutine: there is no socket and nothing to close. It does not
// throttle.
//
// Requests are recorded, intercepted and forbidden like direct ones. An interceptor's error becomes the response if it
// is a Status error, and is otherwise a failure of the connection. To tell clients apart, set Impersonate.UserName in
// the configuration and read [Request.User].
//
// Beyond the methods of Cluster, it serves the scale subresource, the deletion of collections and access reviews. It
// reads JSON, YAML and protobuf, and answers in JSON, which every client of client-go takes. What is not modelled, such
// as a Pod's eviction, fails with a Status error that says so.
func (c *Cluster) RESTConfig() *rest.Config {
	// Nothing can listen on port 0, so a client that bypasses the transport reaches no other server.
	return &rest.Config{Host: "http://127.0.0.1:0", Transport: memoryTransport{c}, QPS: -1}
}

type memoryTransport struct{ cluster *Cluster }

// httpCall is one request over HTTP.
type httpCall struct {
	cluster *Cluster
	request *http.Request
	body    []byte
}

func (t memoryTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	call := httpCall{cluster: t.cluster, request: req}
	if req.Body != nil {
		defer req.Body.Close()
		var err error
		if call.body, err = io.ReadAll(io.LimitReader(req.Body, maxBodyBytes+1)); err != nil {
			return nil, err
		}
	}
	if err := req.Context().Err(); err != nil {
		return nil, err
	}
	answer, err := call.route(context.WithValue(req.Context(), userKey{}, req.Header.Get(transport.ImpersonateUserHeader)))
	if err != nil {
		return call.refuse(err)
	}
	if content, created := answer.(createdAnswer); created {
		return call.respond(http.StatusCreated, content)
	}
	return call.respond(http.StatusOK, answer)
}

// route returns the answer: a [rawAnswer], or a value to encode as JSON.
func (h httpCall) route(ctx context.Context) (any, error) {
	if len(h.body) > maxBodyBytes {
		return nil, apierrors.NewRequestEntityTooLargeError(fmt.Sprintf("limit is %d", maxBodyBytes))
	}
	path := strings.Split(strings.Trim(h.request.URL.Path, "/"), "/")
	if gv, rest, ok := cutGroupVersion(path); ok && len(rest) > 0 {
		return h.routeResource(ctx, gv, rest)
	}
	if h.request.Method != http.MethodGet {
		return nil, h.methodNotAllowed()
	}
	switch path[0] {
	case "api", "apis":
		return h.discover(ctx, path)
	case "openapi":
		return h.describe(ctx, path[1:])
	case "version":
		return h.cluster.Version(ctx, cluster.VersionRequest{})
	case "healthz", "livez", "readyz":
		return rawAnswer{"text/plain", io.NopCloser(strings.NewReader("ok"))}, nil
	}
	return nil, h.unknownPath()
}

// cutGroupVersion splits a path that starts as api/v1 or apis/apps/v1 does.
func cutGroupVersion(path []string) (gv schema.GroupVersion, rest []string, ok bool) {
	switch {
	case len(path) >= 2 && path[0] == "api":
		return schema.GroupVersion{Version: path[1]}, path[2:], true
	case len(path) >= 3 && path[0] == "apis" && path[1] != "":
		return schema.GroupVersion{Group: path[1], Version: path[2]}, path[3:], true
	}
	return gv, nil, false
}

// createdAnswer is the content of an object that the request has made.
type createdAnswer map[string]any

// rawAnswer is a response that is already encoded.
type rawAnswer struct {
	contentType string
	body        io.ReadCloser
}

func encodeAnswer(contentType string, value any) (rawAnswer, error) {
	data, err := json.Marshal(value)
	return rawAnswer{contentType, io.NopCloser(bytes.NewReader(data))}, err
}

func (h httpCall) respond(code int, answer any) (*http.Response, error) {
	raw, encoded := answer.(rawAnswer)
	if !encoded {
		var err error
		if raw, err = encodeAnswer(runtime.ContentTypeJSON, answer); err != nil {
			return nil, err
		}
	}
	return &http.Response{
		Status:        fmt.Sprintf("%d %s", code, http.StatusText(code)),
		StatusCode:    code,
		Proto:         "HTTP/1.1",
		ProtoMajor:    1,
		ProtoMinor:    1,
		Header:        http.Header{"Content-Type": {raw.contentType}},
		Body:          raw.body,
		ContentLength: -1,
		Request:       h.request,
	}, nil
}

// refuse responds with the Status that an error carries. An error without one is returned as a failure of the connection.
func (h httpCall) refuse(cause error) (*http.Response, error) {
	status, ok := failureStatus(cause)
	if !ok {
		return nil, cause
	}
	response, err := h.respond(int(status.Code), status)
	if err == nil && status.Details != nil && status.Details.RetryAfterSeconds > 0 {
		response.Header.Set("Retry-After", strconv.Itoa(int(status.Details.RetryAfterSeconds)))
	}
	return response, err
}

var statusTypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}

func failureStatus(err error) (metav1.Status, bool) {
	var carrier apierrors.APIStatus
	if !errors.As(err, &carrier) {
		return metav1.Status{}, false
	}
	status := carrier.Status()
	status.TypeMeta, status.Status = statusTypeMeta, metav1.StatusFailure
	if status.Code == 0 {
		status.Code = http.StatusInternalServerError
	}
	return status, true
}

// unknownPath returns the NotFound error for a path that is not served. It names no object, which is how clients tell it
// from a missing object.
func (h httpCall) unknownPath() error {
	return refusal(http.StatusNotFound, metav1.StatusReasonNotFound, fmt.Sprintf(
		"the server could not find the requested resource: the fake cluster does not serve %s (custom kinds come from its Config.CRDs or Config.Scheme)",
		h.request.URL.Path))
}

func (h httpCall) methodNotAllowed() error {
	return refusal(http.StatusMethodNotAllowed, metav1.StatusReasonMethodNotAllowed,
		fmt.Sprintf("the server does not allow %s on %s", h.request.Method, h.request.URL.Path))
}

// notModelled returns the error for a feature that the fake lacks. It is not a NotFound, which callers commonly ignore.
func notModelled(what string) error {
	return refusal(http.StatusMethodNotAllowed, metav1.StatusReasonMethodNotAllowed,
		fmt.Sprintf("the fake cluster does not model %s; test that on a real API server", what))
}
