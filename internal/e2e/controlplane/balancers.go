package controlplane

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"
)

// ServeLoadBalancers gives the present and future LoadBalancer Services of a namespace the ingress address
// 127.0.0.1, where nothing listens for them. Elsewhere they stay pending, as on a cluster without a cloud.
func (p *Plane) ServeLoadBalancers(namespace string) {
	b := p.balancers
	b.mu.Lock()
	b.namespaces.Insert(namespace)
	b.mu.Unlock()
	b.services.revisit(namespace)
}

// balancers stands in for a cloud's load balancer controller.
type balancers struct {
	client   kubernetes.Interface
	services *reconciler[*corev1.Service]

	mu         sync.Mutex
	namespaces sets.Set[string]
}

func newBalancers(client kubernetes.Interface) *balancers {
	b := &balancers{client: client, namespaces: sets.New[string]()}
	b.services = newReconciler(client, "services", &corev1.Service{}, b.reconcile)
	return b
}

func (b *balancers) serves(namespace string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.namespaces.Has(namespace)
}

func (b *balancers) reconcile(ctx context.Context, service *corev1.Service) error {
	pending := service.Spec.Type == corev1.ServiceTypeLoadBalancer && len(service.Status.LoadBalancer.Ingress) == 0
	if !pending || !b.serves(service.Namespace) {
		return nil
	}
	service.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: loopback}}
	services := b.client.CoreV1().Services(service.Namespace)
	_, err := services.UpdateStatus(ctx, service, metav1.UpdateOptions{FieldManager: standInManager})
	return err
}
