// Minimal is the program whose size is measured: it syncs a directory to the cluster of a kubeconfig file.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster/kube"
	"github.com/syncline-io/syncline/sync/render"
)

func main() {
	if len(os.Args) != 5 {
		log.Fatal("usage: minimal KUBECONFIG NAME NAMESPACE DIRECTORY")
	}
	if err := run(os.Args[1], sync.App{Name: os.Args[2], Namespace: os.Args[3]}, os.Args[4]); err != nil {
		log.Fatal(err)
	}
}

func run(kubeconfig string, app sync.App, dir string) error {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return err
	}
	cluster, err := kube.New(config, kube.Options{})
	if err != nil {
		return err
	}
	sc, err := sync.NewSyncContext(sync.Config{App: app, Cluster: cluster, Renderer: render.Dir(os.DirFS(dir), render.DirOptions{})})
	if err != nil {
		return err
	}
	result, err := sc.Sync(context.Background(), sync.Request{Prune: true})
	fmt.Println(result.State.Counts)
	return err
}
