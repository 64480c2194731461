package main

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func objects(_ context.Context, site *Website) ([]client.Object, error) {
	named, labels := metav1.ObjectMeta{Name: site.Name}, map[string]string{"website": site.Name}
	page := &corev1.ConfigMap{ObjectMeta: named, Data: map[string]string{"index.html": site.Spec.HTML}}
	pod := corev1.PodSpec{
		Containers: []corev1.Container{{
			Name: "nginx", Image: "nginx:1.29",
			VolumeMounts: []corev1.VolumeMount{{Name: "page", MountPath: "/usr/share/nginx/html"}},
		}},
		Volumes: []corev1.Volume{{Name: "page", VolumeSource: corev1.VolumeSource{
			ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: page.Name}},
		}}},
	}
	server := &appsv1.Deployment{ObjectMeta: named, Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: pod},
	}}
	return []client.Object{page, server}, nil
}
