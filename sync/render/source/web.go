package source

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/syncline-io/syncline/internal/httpstatus"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/helm"
)

// maxKeptResponse is the most bytes in a cached response. It equals the limit on a Helm repository's index.
const maxKeptResponse = 64 << 20

// roundTripper makes an [http.RoundTripper] of a function. It is given each request, those after a redirect too.
type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// send makes one request with the proxy and the certificates, and leaves no connection behind.
func (a access) send(req *http.Request) (*http.Response, error) {
	transport := &http.Transport{Proxy: a.reach.Proxy, DisableKeepAlives: true}
	if len(a.reach.CABundle) > 0 {
		roots, err := x509.SystemCertPool()
		if err != nil {
			roots = x509.NewCertPool()
		}
		if !roots.AppendCertsFromPEM(a.reach.CABundle) {
			return nil, errors.New("CABundle has no PEM certificate")
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	req = req.Clone(req.Context())
	req.Header.Del("Referer") // It would tell the next server the query of the one before.
	return transport.RoundTrip(req)
}

// charts returns the Helm repository at the URL. With fresh, its index is downloaded even if it has not changed.
func (a access) charts(fresh bool) helm.Repository {
	repository := helm.Repository{URL: a.reach.URL, Timeout: a.reach.Timeout}
	repository.Username, repository.Password = a.login()
	repository.Transport = roundTripper(func(req *http.Request) (*http.Response, error) {
		if a.opts.FetchDependencies && !a.contains(req.URL) {
			if err := a.follow(req.Context(), req.URL, true); err != nil {
				return nil, err
			}
		}
		if path.Base(req.URL.Path) == "index.yaml" {
			return a.revalidate(req, fresh)
		}
		return a.send(req)
	})
	return repository
}

// contains reports whether target is the permitted URL, or below it.
func (a access) contains(target *url.URL) bool {
	own, err := url.Parse(strings.TrimSpace(a.reach.URL))
	return err == nil && !strings.Contains(strings.ReplaceAll(target.Path, `\`, "/"), "/../") &&
		strings.HasPrefix(placeOf(target), strings.TrimRight(placeOf(own), "/")+"/")
}

// readFile returns the content at the URL, which is never nil.
func (a access) readFile(ctx context.Context, fresh bool) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, a.reach.URL, nil)
	if err != nil {
		return nil, errMalformedURL
	}
	client := http.Client{Timeout: a.timeout(), Transport: roundTripper(func(next *http.Request) (*http.Response, error) {
		if next.Response != nil {
			if err := a.follow(ctx, next.URL, false); err != nil {
				return nil, err
			}
		}
		if username, password := a.login(); username+password != "" && originOf(next.URL) == originOf(req.URL) {
			next = next.Clone(next.Context())
			next.SetBasicAuth(username, password)
		}
		return a.revalidate(next, fresh)
	})}
	response, err := client.Do(req)
	if quoting, ok := errors.AsType[*url.Error](err); ok { // The URL's user and query may be credentials.
		return nil, quoting.Err
	} else if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return contentOf(response)
}

func contentOf(response *http.Response) ([]byte, error) {
	if response.StatusCode != http.StatusOK {
		return nil, httpstatus.Error(response.StatusCode)
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, render.DefaultMaxFileSize+1))
	switch {
	case err != nil:
		return nil, err
	case len(data) == 0: // what the file used to hold would be pruned
		return nil, errors.New("the server answered with an empty file")
	case len(data) > render.DefaultMaxFileSize:
		return nil, fmt.Errorf("limit exceeded: more than %d bytes", render.DefaultMaxFileSize)
	case strings.HasPrefix(response.Header.Get("Content-Type"), "text/html") && strings.HasPrefix(http.DetectContentType(data), "text/html"):
		return nil, errors.New("the server answered with a web page: give the URL of the file itself, and check the credentials")
	}
	return data, nil
}

// keptResponse is a body, with the headers by which its server can tell that it has not changed.
type keptResponse struct {
	conditions http.Header
	body       []byte
}

// revalidate sends a conditional request for a URL that is read at every poll. If it has not changed, the
// cached body is returned.
func (a access) revalidate(req *http.Request, fresh bool) (*http.Response, error) {
	key := download{access: a.key, what: "response", version: req.URL.String()}
	kept, conditional := a.opts.Cache.ready().downloads.get(key).(keptResponse)
	if conditional = conditional && !fresh; conditional {
		req = req.Clone(req.Context())
		maps.Copy(req.Header, kept.conditions)
	}
	response, err := a.send(req)
	if err != nil {
		return nil, err
	}
	unchanged, conditions := conditional && response.StatusCode == http.StatusNotModified, conditionsOf(response.Header)
	if !unchanged && (response.StatusCode != http.StatusOK || conditions == nil) {
		return response, nil
	}
	defer response.Body.Close()
	if !unchanged {
		kept = keptResponse{conditions: conditions}
		if kept.body, err = io.ReadAll(io.LimitReader(response.Body, maxKeptResponse+1)); err != nil {
			return nil, err
		}
		a.opts.Cache.downloads.add(key, kept, int64(len(kept.body)))
	}
	response.StatusCode, response.ContentLength, response.Body = http.StatusOK, int64(len(kept.body)), io.NopCloser(bytes.NewReader(kept.body))
	return response, nil
}

// conditionsOf returns the headers for a conditional request, or nil if a change could go unnoticed. Last-Modified has whole
// seconds, so it misses a change that comes later in the same second as the response.
func conditionsOf(header http.Header) http.Header {
	if tag := header.Get("ETag"); tag != "" {
		return http.Header{"If-None-Match": {tag}}
	}
	modified, modifiedErr := http.ParseTime(header.Get("Last-Modified"))
	if sent, err := http.ParseTime(header.Get("Date")); err != nil || modifiedErr != nil || !modified.Before(sent) {
		return nil
	}
	return http.Header{"If-Modified-Since": {header.Get("Last-Modified")}}
}
