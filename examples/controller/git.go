package main

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/render"
	"github.com/syncline-io/syncline/sync/render/git"
	"github.com/syncline-io/syncline/sync/render/source"
)

// gitRenderers makes renderers that have the shared options, and with them one cache.
func gitRenderers(shared source.Options) func(*GitApp, cluster.Cluster) (render.Renderer, error) {
	return func(app *GitApp, as cluster.Cluster) (render.Renderer, error) {
		from, namespace, opts := app.Spec.Source, app.Namespace, shared
		opts.App, opts.Namespace, opts.Cluster = app.Name, destination(app), as
		if from.SecretName != "" {
			opts.Credentials = func(ctx context.Context, _ string) (git.RepositoryOptions, error) {
				return credentials(ctx, as, namespace, from.SecretName)
			}
		}
		return source.New([]source.Spec{{RepoURL: from.RepoURL, TargetRevision: from.Revision, Path: cmp.Or(from.Path, ".")}}, opts)
	}
}

// credentials reads the Secret each time, so that it can be rotated, and as the GitApp's account, so that an author can name
// only a Secret which that account may read.
func credentials(ctx context.Context, as cluster.Cluster, namespace, name string) (git.RepositoryOptions, error) {
	var secret corev1.Secret
	obj, err := as.Get(ctx, cluster.GetRequest{GVK: corev1.SchemeGroupVersion.WithKind("Secret"), Namespace: namespace, Name: name})
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &secret)
	}
	if err != nil {
		return git.RepositoryOptions{}, fmt.Errorf("spec.source.secretName: %w", err)
	}
	opts := git.RepositoryOptions{
		Username: string(secret.Data[corev1.BasicAuthUsernameKey]), Password: string(secret.Data[corev1.BasicAuthPasswordKey]),
		SSHKey: secret.Data[corev1.SSHAuthPrivateKey], KnownHosts: secret.Data["known_hosts"], CABundle: secret.Data["ca.crt"],
	}
	if opts.Password == "" && len(opts.SSHKey) == 0 && len(opts.CABundle) == 0 {
		return git.RepositoryOptions{}, fmt.Errorf("spec.source.secretName: the Secret %s has no password, ssh-privatekey or ca.crt", name)
	}
	return opts, nil
}
