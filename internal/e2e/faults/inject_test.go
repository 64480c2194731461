package faults

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"time"

	discoveryv2 "k8s.io/api/apidiscovery/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/wait"
)

func (p *proxy) inject(kind fault, w http.ResponseWriter, r request) {
	p.note("FAULT %s: %s %s", kind, r.Method, r.URL.Path)
	a, tookEffect := p.spoil(kind, r)
	p.dice.settle(kind, tookEffect)
	relay(w, a)
}

// spoil returns what the client is to get, and whether that amounts to the fault.
func (p *proxy) spoil(kind fault, r request) (answer, bool) {
	switch kind {
	case throttled:
		return refusal(apierrors.NewTooManyRequests("injected", 1)), true
	case serverError:
		return refusal(apierrors.NewInternalError(errInjected)), true
	case gatewayTimeout:
		return refusal(apierrors.NewTimeoutError("injected", 0)), true
	case noDiscovery:
		return refusal(apierrors.NewServiceUnavailable("injected")), true
	case expiredToken:
		return refusal(apierrors.NewResourceExpired("injected")), true
	case expiredWatch:
		event := fmt.Appendf(nil, `{"type": "ERROR", "object": %s}`, refusal(apierrors.NewResourceExpired("injected")).body)
		return answer{http.StatusOK, contentType("application/json"), event}, true
	case hang:
		<-r.Context().Done()
		return answer{}, true
	case lostReply:
		return answer{}, p.forward(r).succeeded()
	case errorAfterWrite:
		// With a delay in the answer, client-go sends the write again on its own.
		return refusal(apierrors.NewTimeoutError("injected", p.dice.intN(4)/3)), p.forward(r).succeeded()
	case conflict:
		touched := p.touch(r.URL.Path)
		a := p.forward(r)
		return a, touched && a.code == http.StatusConflict
	case staleGroup:
		return p.withStaleGroup(p.forward(r))
	default:
		p.forward(r)
		return answer{}, p.beginRestart()
	}
}

func contentType(value string) http.Header { return http.Header{"Content-Type": {value}} }

// refusal words an error as the server would.
func refusal(err *apierrors.StatusError) answer {
	status := err.Status()
	status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	body, _ := json.Marshal(status) // A Status always encodes.
	a := answer{int(status.Code), contentType("application/json"), body}
	if status.Details != nil && status.Details.RetryAfterSeconds > 0 {
		a.header.Set("Retry-After", fmt.Sprint(status.Details.RetryAfterSeconds))
	}
	return a
}

// touch changes an object as some other controller might.
func (p *proxy) touch(path string) bool {
	patch := fmt.Appendf(nil, `{"metadata": {"annotations": {"faults.test/touched": %q}}}`, rand.String(8))
	target := url.URL{Path: path, RawQuery: "fieldManager=someone-else"}
	return p.send(http.MethodPatch, target, contentType(string(types.MergePatchType)), patch).succeeded()
}

// withStaleGroup makes one of the application's groups look like that of an aggregated server that is down.
func (p *proxy) withStaleGroup(a answer) (answer, bool) {
	var list discoveryv2.APIGroupDiscoveryList
	if !a.succeeded() || json.Unmarshal(a.body, &list) != nil {
		return a, false
	}
	ours := map[string]bool{}
	for _, k := range p.scenario.kinds() {
		ours[k.resource.Group] = true
	}
	var groups []discoveryv2.APIGroupDiscovery
	for _, group := range list.Items {
		if ours[group.Name] {
			groups = append(groups, group)
		}
	}
	if len(groups) == 0 {
		return a, false
	}
	stale := groups[p.dice.intN(len(groups))]
	p.note("the stale group is %s", stale.Name)
	for i := range stale.Versions {
		stale.Versions[i].Freshness, stale.Versions[i].Resources = discoveryv2.DiscoveryFreshnessStale, nil
	}
	a.body, _ = json.Marshal(list) // It was just decoded.
	a.header.Del("ETag")
	return a, true
}

// beginRestart returns once the server is seen to be down, so that the operation goes on without it.
func (p *proxy) beginRestart() bool {
	ctx, restarted := context.WithCancel(context.Background())
	p.restarting.Go(func() {
		defer restarted()
		serverUp.Lock()
		defer serverUp.Unlock()
		if err := plane.RestartAPIServer(ctx); err != nil {
			p.t.Errorf("restarting the server: %v", err)
		}
	})
	return wait.PollUntilContextCancel(ctx, 20*time.Millisecond, true, func(context.Context) (bool, error) {
		return p.send(http.MethodGet, url.URL{Path: "/livez/ping"}, http.Header{}, nil).code == 0, nil
	}) == nil
}
