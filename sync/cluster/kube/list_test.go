package kube_test

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/kube"
)

// paged serves the widgets 0 to 4. A token is an offset, and the one for the last widget expires as often as asked.
func paged(expiries int) *server {
	const total = 5
	return newServer(func(w http.ResponseWriter, r *http.Request) {
		from, _ := strconv.Atoi(cmp.Or(r.URL.Query().Get("continue"), "0"))
		limit, _ := strconv.Atoi(r.URL.Query().Get("limit"))
		if from == total-1 && expiries > 0 {
			expiries--
			refuse(w, apierrors.NewResourceExpired("too old"))
			return
		}
		page := &unstructured.UnstructuredList{}
		page.SetGroupVersionKind(widget.GroupVersion().WithKind("WidgetList"))
		page.SetResourceVersion("42")
		for i := from; i < min(from+limit, total); i++ {
			page.Items = append(page.Items, *object(widget, "shop", strconv.Itoa(i)))
		}
		if from+limit < total {
			page.SetContinue(strconv.Itoa(from + limit))
			page.SetRemainingItemCount(new(int64(total - from - limit)))
		}
		reply(w, "application/json", page)
	})
}

func TestListReadsPages(t *testing.T) {
	const onePass = "limit=2 continue=2&limit=2 continue=4&limit=2"
	passes := func(n int) string { return strings.TrimSpace(strings.Repeat(onePass+" ", n)) }
	for name, tc := range map[string]struct {
		options               metav1.ListOptions
		expiries              int
		queries, names, token string
		failure               string
	}{
		"complete":      {queries: onePass, names: "01234"},
		"one page":      {options: metav1.ListOptions{Limit: 3}, queries: "limit=3", names: "012", token: "3"},
		"from a token":  {options: metav1.ListOptions{Continue: "2"}, queries: "continue=2&limit=2 continue=4&limit=2", names: "234"},
		"restarted":     {expiries: 3, queries: passes(4), names: "01234"},
		"never settles": {expiries: 4, queries: passes(4), failure: "widgets.example.com expired 4 times"},
		"caller's token expired": {
			options: metav1.ListOptions{Continue: "2"}, expiries: 1, queries: "continue=2&limit=2 continue=4&limit=2", failure: "too old",
		},
		"selector on every page, version on the first": {
			options: metav1.ListOptions{LabelSelector: "x", ResourceVersion: "7", ResourceVersionMatch: "Exact"},
			queries: "labelSelector=x&limit=2&resourceVersion=7&resourceVersionMatch=Exact " +
				"continue=2&labelSelector=x&limit=2 continue=4&labelSelector=x&limit=2",
			names: "01234",
		},
	} {
		for mode, metadataOnly := range map[string]bool{"objects": false, "metadata": true} {
			t.Run(name+"/"+mode, func(t *testing.T) {
				s := paged(tc.expiries)
				c := connect(t, configFor(s), kube.Options{PageSize: 2})
				list, err := c.List(t.Context(), cluster.ListRequest{GVK: widget, Namespace: "shop", MetadataOnly: metadataOnly, Options: tc.options})
				_, requests := s.seen()
				assert.Equal(t, tc.queries, strings.ReplaceAll(strings.Join(requests, " "), "GET "+widgetsPath+"?", ""))
				if tc.failure != "" {
					assert.ErrorContains(t, err, tc.failure)
					assert.True(t, apierrors.IsResourceExpired(err))
					assert.Nil(t, list)
					return
				}
				require.NoError(t, err)
				var want []unstructured.Unstructured
				for _, name := range tc.names {
					want = append(want, *object(widget, "shop", string(name)))
				}
				assert.Equal(t, want, list.Items)
				assert.Equal(t, "42", list.GetResourceVersion())
				assert.Equal(t, tc.token, list.GetContinue())
				assert.Equal(t, tc.token != "", list.GetRemainingItemCount() != nil)
			})
		}
	}
}

func TestListIsNeverPartialOrEndless(t *testing.T) {
	firstPage := func(w http.ResponseWriter, _ *http.Request) {
		reply(w, "application/json", json.RawMessage(`{"apiVersion":"example.com/v1","kind":"WidgetList","metadata":{"continue":"x"}}`))
	}
	for want, laterPage := range map[string]http.HandlerFunc{
		"repeats its continue token": firstPage,
		"storage is down": func(w http.ResponseWriter, _ *http.Request) {
			refuse(w, apierrors.NewServiceUnavailable("storage is down"))
		},
	} {
		c := connect(t, configFor(newServer(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Query().Has("continue") {
				laterPage(w, r)
			} else {
				firstPage(w, r)
			}
		})), kube.Options{})
		list, err := c.List(t.Context(), cluster.ListRequest{GVK: widget})
		assert.ErrorContains(t, err, want)
		assert.Nil(t, list)
	}
}
