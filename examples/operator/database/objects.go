package database

import (
	"crypto/rand"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// This file builds plain Kubernetes objects. They need no namespace, kind or owner reference.

func named(db *Database, suffix string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: db.Name + suffix}
}

func podLabels(db *Database, role string) map[string]string {
	return map[string]string{"database": db.Name, "role": role}
}

func password(db *Database) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: named(db, ""), Data: map[string][]byte{"password": []byte(rand.Text())}}
}

func passwordIn(db *Database, variable string) []corev1.EnvVar {
	secret := &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: db.Name}, Key: "password"}
	return []corev1.EnvVar{{Name: variable, ValueFrom: &corev1.EnvVarSource{SecretKeyRef: secret}}}
}

func config(db *Database) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: named(db, ""), Data: map[string]string{"postgresql.conf": "listen_addresses = '*'\n" + db.Spec.Config}}
}

func services(db *Database) []client.Object {
	service := func(suffix string, spec corev1.ServiceSpec) client.Object {
		spec.Selector, spec.Ports = podLabels(db, "server"), []corev1.ServicePort{{Name: "sql", Port: 5432}}
		return &corev1.Service{ObjectMeta: named(db, suffix), Spec: spec}
	}
	all := []client.Object{service("", corev1.ServiceSpec{}), service("-pods", corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone})}
	if db.Spec.Exposed {
		all = append(all, service("-exposed", corev1.ServiceSpec{Type: corev1.ServiceTypeNodePort}))
	}
	return all
}

func statefulSet(db *Database) *appsv1.StatefulSet {
	pod := corev1.PodSpec{
		Containers: []corev1.Container{{
			Name: "postgres", Image: "postgres:" + db.Spec.Version, Env: passwordIn(db, "POSTGRES_PASSWORD"),
			Args:         []string{"-c", "config_file=/config/postgresql.conf"},
			VolumeMounts: []corev1.VolumeMount{{Name: "data", MountPath: "/var/lib/postgresql"}, {Name: "config", MountPath: "/config"}},
		}},
		Volumes: []corev1.Volume{{Name: "config", VolumeSource: corev1.VolumeSource{
			ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: db.Name}},
		}}},
	}
	claim := corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}, StorageClassName: db.Spec.StorageClassName,
		Resources: corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: db.Spec.Storage}},
	}
	return &appsv1.StatefulSet{ObjectMeta: named(db, ""), Spec: appsv1.StatefulSetSpec{
		ServiceName:          db.Name + "-pods",
		Selector:             &metav1.LabelSelector{MatchLabels: podLabels(db, "server")},
		Template:             corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: podLabels(db, "server")}, Spec: pod},
		VolumeClaimTemplates: []corev1.PersistentVolumeClaim{{ObjectMeta: metav1.ObjectMeta{Name: "data"}, Spec: claim}},
		PersistentVolumeClaimRetentionPolicy: &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{
			WhenDeleted: appsv1.DeletePersistentVolumeClaimRetentionPolicyType,
		},
	}}
}

func migration(db *Database) *batchv1.Job {
	pod := corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{
		Name: "migrate", Image: "postgres:" + db.Spec.Version, Env: passwordIn(db, "PGPASSWORD"),
		Command: []string{"vacuumdb", "--host", db.Name, "--username", "postgres", "--all", "--analyze-in-stages"},
	}}}
	return &batchv1.Job{ObjectMeta: named(db, "-migrate"), Spec: batchv1.JobSpec{
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: podLabels(db, "migration")}, Spec: pod},
	}}
}
