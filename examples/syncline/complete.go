package main

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/options"
	"github.com/syncline-io/syncline/sync/argocd"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/installed"
)

// completionTime is how long a shell is kept waiting for a cluster or a file.
const completionTime = 2 * time.Second

// offerCompletions sets up shell completion of flags and their values. If a look-up fails, no values are offered.
func (s *session) offerCompletions(ctx context.Context, root *cobra.Command) {
	root.PersistentPreRun = func(command *cobra.Command, args []string) {
		if command.Name() != cobra.ShellCompRequestCmd {
			return
		}
		if verb, _, err := root.Find(args); err == nil && verb != root {
			s.flags.focus(verb.Name())
		}
	}
	offer := func(flags string, values func(ctx context.Context, verb string) ([]string, error)) {
		for flag := range strings.FieldsSeq(flags) {
			_ = root.RegisterFlagCompletionFunc(flag, func(command *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
				ctx, cancel := context.WithTimeout(ctx, completionTime)
				defer cancel()
				found, _ := unlessCancelled(ctx, func() ([]string, error) { return values(ctx, command.Name()) })
				found = slices.DeleteFunc(found, func(value string) bool { return !strings.HasPrefix(value, typed) || escape(value) != value })
				slices.Sort(found)
				return slices.Compact(found), cobra.ShellCompDirectiveNoFileComp
			})
		}
	}
	offer("output", func(_ context.Context, verb string) ([]string, error) { return formatsOf(verb), nil })
	offer("option add-option", func(context.Context, string) ([]string, error) { return optionSettings(), nil })
	offer("load-restrictor", func(context.Context, string) ([]string, error) { return []string{restrictToRoot, restrictNone}, nil })
	offer("context", func(context.Context, string) ([]string, error) { return s.contextNames() })
	offer("namespace inventory-namespace adopt-namespace argocd-namespace", func(ctx context.Context, _ string) ([]string, error) { return s.namespaceNames(ctx) })
	offer("app", func(ctx context.Context, _ string) ([]string, error) { return s.applicationNames(ctx) })
}

// optionSettings lists every K=V that an application may have.
func optionSettings() []string {
	settings := []string{"ServerSideDiff=true", "ServerSideDiff=false", "IncludeMutationWebhook=true", "IncludeMutationWebhook=false"}
	for _, option := range options.Definitions() {
		for _, value := range option.Values {
			if slices.Contains(option.Levels, options.Application) {
				settings = append(settings, string(option.Name)+"="+value)
			}
		}
	}
	return settings
}

func (s *session) namespaceNames(ctx context.Context) (names []string, err error) {
	if s.flags.offline {
		return nil, nil
	}
	target, err := s.env.destination(s.flags.kubeconfig, s.flags.context).cluster(func(string) {})
	if err != nil {
		return nil, err
	}
	list, err := target.List(ctx, cluster.ListRequest{GVK: schema.GroupVersionKind{Version: "v1", Kind: "Namespace"}, MetadataOnly: true})
	if err != nil {
		return nil, err
	}
	for _, namespace := range list.Items {
		names = append(names, namespace.GetName())
	}
	return names, nil
}

// applicationNames lists the Applications in --application, or else the applications installed in the namespace.
func (s *session) applicationNames(ctx context.Context) (names []string, err error) {
	f := &s.flags
	if f.applicationFile == "" {
		return s.installedNames(ctx)
	}
	if !isRegular(f.applicationFile) && (!isDirectory(f.applicationFile) || hasAny(f.applicationFile, toolFiles...)) {
		return nil, nil // Completion neither empties a pipe nor runs a tool.
	}
	documents, err := s.applicationDocuments(ctx)
	for _, doc := range documents {
		if doc.Kind() == argocd.KindApplication {
			names = append(names, doc.Object.GetName())
		}
	}
	return names, err
}

func (s *session) installedNames(ctx context.Context) (names []string, err error) {
	f := &s.flags
	if f.offline {
		return nil, nil
	}
	to := s.env.destination(f.kubeconfig, f.context)
	target, err := to.cluster(func(string) {})
	if err != nil {
		return nil, err
	}
	namespace, err := to.namespace()
	if err != nil {
		return nil, err
	}
	namespace = choose(cmp.Or(f.app.InventoryNamespace, f.app.Namespace, namespace), "", f.allNamespaces)
	apps, err := installed.Reader{Cluster: target, Clock: s.env.clock}.List(ctx, namespace)
	for _, app := range apps {
		names = append(names, app.Name)
	}
	return names, err
}

func (s *session) contextNames() ([]string, error) {
	contexts, err := s.env.destination(s.flags.kubeconfig, "").contexts()
	return slices.Collect(maps.Keys(contexts.Servers)), err
}
