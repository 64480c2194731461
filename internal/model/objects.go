package model

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/internal/model/judge"
	"github.com/syncline-io/syncline/sync/cluster"
)

const (
	configMap     = "ConfigMap"
	secret        = "Secret"
	account       = "ServiceAccount"
	service       = "Service"
	claim         = "PersistentVolumeClaim"
	volume        = "PersistentVolume"
	namespace     = "Namespace"
	pod           = "Pod"
	priorityClass = "PriorityClass"
	storageClass  = "StorageClass"
	binding       = "RoleBinding"
	deployment    = "Deployment"
	replicaSet    = "ReplicaSet"
	statefulSet   = "StatefulSet"
	job           = "Job"
	cronJob       = "CronJob"
	crd           = "CustomResourceDefinition"
	widget        = "Widget"
)

var (
	widgets = name{crd, "widgets"}
	// annex is a second namespace, which holds the ConfigMaps whose names start with "annexed".
	annex = name{namespace, "annex"}
	// anchor is the owner in the owner references that others add.
	anchor = name{configMap, "anchor"}
	// tunable is the one ConfigMap that is not immutable.
	tunable = name{configMap, "tunable"}
	// lazyClass lets claims pass as healthy on a cluster that provisions no volumes.
	lazyClass = name{storageClass, "lazy"}
)

const (
	// slowFinalizer is removed a few steps after its object's deletion began, and stuckFinalizer only by a change.
	slowFinalizer  = "model.test/slow"
	stuckFinalizer = "model.test/stuck"
	podModeKey     = "e2e.syncline.io/pod"
)

var groups = map[string]string{
	priorityClass: "scheduling.k8s.io", storageClass: "storage.k8s.io", binding: "rbac.authorization.k8s.io",
	deployment: "apps", replicaSet: "apps", statefulSet: "apps", job: "batch", cronJob: "batch", crd: "apiextensions.k8s.io",
}

type fields = map[string]any

// site is the destination namespace of a history. Cluster-scoped names are derived from it, so that histories can
// share a cluster.
type site string

func (s site) key(n name) cluster.Key {
	key := cluster.Key{Group: groups[n.kind], Kind: n.kind, Namespace: string(s), Name: n.name}
	switch n.kind {
	case namespace, volume, priorityClass, storageClass:
		key.Namespace, key.Name = "", string(s)+"-"+n.name
	case crd:
		key.Namespace, key.Name = "", n.name+"."+s.group()
	case widget:
		key.Group = s.group()
	}
	if strings.HasPrefix(n.name, "annexed") {
		key.Namespace = s.key(annex).Name
	}
	return key
}

func (s site) group() string { return string(s) + ".test" }

func gvkOf(key cluster.Key) schema.GroupVersionKind { return key.GroupKind().WithVersion("v1") }

// generated reports whether the name is a prefix for generateName.
func (n name) generated() bool { return strings.HasSuffix(n.name, "-") }

func (s site) build(o object) *judge.Object {
	key := s.key(o.name)
	obj := &judge.Object{Object: s.body(o)}
	obj.SetGroupVersionKind(gvkOf(key))
	obj.SetNamespace(key.Namespace)
	if o.generated() {
		obj.SetGenerateName(key.Name)
	} else {
		obj.SetName(key.Name)
	}
	obj.SetLabels(map[string]string{"content": strconv.Itoa(o.content)})
	annotations := map[string]string{}
	maps.Copy(annotations, o.annotations)
	for _, n := range o.needs {
		annotations[judge.DependsOn] = strings.TrimPrefix(annotations[judge.DependsOn]+","+judge.Reference(s.key(n)), ",")
	}
	if len(annotations) > 0 {
		obj.SetAnnotations(annotations)
	}
	if o.kind == widget && o.name.name == "finalized" {
		obj.SetFinalizers([]string{slowFinalizer})
	}
	return obj
}

func (s site) body(o object) fields {
	fixed := strconv.Itoa(o.fixed)
	switch o.kind {
	case configMap:
		if o.name == tunable {
			return fields{"data": fields{"key": fixed}}
		}
		return fields{"immutable": true, "data": fields{"key": fixed}}
	case secret:
		return fields{"immutable": true, "data": fields{"key": base64.StdEncoding.EncodeToString([]byte("value-" + fixed))}}
	case service:
		return fields{"spec": fields{"clusterIP": "None", "ports": []any{fields{"port": int64(80)}}}}
	case claim:
		spec := s.claimSpec(o.fixed, 0)
		if o.pods == podsHang {
			spec["storageClassName"] = ""
		}
		return fields{"spec": spec}
	case volume:
		return fields{"spec": fields{
			"accessModes": []any{"ReadWriteOnce"}, "capacity": fields{"storage": "1Gi"}, "hostPath": fields{"path": "/none/" + fixed},
		}}
	case priorityClass:
		return fields{"value": int64(o.fixed + 1)}
	case storageClass:
		return fields{"provisioner": "model.test/none", "volumeBindingMode": "WaitForFirstConsumer", "allowVolumeExpansion": true}
	case binding:
		return fields{"roleRef": fields{"apiGroup": groups[binding], "kind": "Role", "name": "role-" + fixed}}
	case crd:
		return s.widgetDefinition()
	case deployment, statefulSet, job, cronJob:
		return fields{"spec": s.workloadSpec(o)}
	}
	return fields{}
}

func (s site) claimSpec(fixed, growth int) fields {
	return fields{
		"accessModes": []any{[]string{"ReadWriteOnce", "ReadWriteMany"}[fixed%2]}, "storageClassName": s.key(lazyClass).Name,
		"resources": fields{"requests": fields{"storage": fmt.Sprint(1+growth, "Gi")}},
	}
}

func (s site) widgetDefinition() fields {
	anything := fields{"openAPIV3Schema": fields{"type": "object", "x-kubernetes-preserve-unknown-fields": true}}
	return fields{"spec": fields{
		"group": s.group(), "scope": "Namespaced", "names": fields{"kind": widget, "plural": widgets.name},
		"versions": []any{fields{"name": "v1", "served": true, "storage": true, "schema": anything}},
	}}
}

func (s site) workloadSpec(o object) fields {
	// A StatefulSet's selector changes with every second version, so that its pods can match the next one or not.
	track := o.fixed
	if o.kind == statefulSet {
		track /= 2
	}
	labels := func() fields { return fields{"workload": strings.ToLower(o.kind), "track": strconv.Itoa(track)} }
	podSpec := s.podSpec(o)
	template := fields{"metadata": fields{"labels": labels(), "annotations": fields{podModeKey: string(o.pods)}}, "spec": podSpec}
	spec := fields{"template": template}
	switch o.kind {
	case job, cronJob:
		podSpec["restartPolicy"], spec["backoffLimit"] = "Never", int64(0)
		if o.kind == cronJob {
			// The 30th of February never comes.
			return fields{"schedule": "0 0 30 2 *", "jobTemplate": fields{"spec": spec}}
		}
		return spec
	case statefulSet:
		spec["serviceName"] = fmt.Sprint("service-", o.fixed)
		spec["persistentVolumeClaimRetentionPolicy"] = fields{"whenDeleted": "Delete"}
		spec["volumeClaimTemplates"] = []any{fields{"metadata": fields{"name": "data"}, "spec": s.claimSpec(0, o.growth)}}
	}
	spec["selector"] = fields{"matchLabels": labels()}
	return spec
}

func (s site) podSpec(o object) fields {
	container := fields{"name": "main", "image": fmt.Sprint("image:", o.fixed)}
	spec := fields{"terminationGracePeriodSeconds": int64(0), "containers": []any{container}}
	for i, used := range o.uses {
		s.refer(spec, container, used, fmt.Sprint("use", i), o.style)
	}
	return spec
}

// refer makes a pod use an object, in one of the ways that its kind allows.
func (s site) refer(spec, container fields, used name, alias string, style int) {
	add := func(to fields, list string, item fields) {
		items, _ := to[list].([]any)
		to[list] = append(items, item)
	}
	target := s.key(used).Name
	source := map[string]string{configMap: "configMap", secret: "secret"}[used.kind]
	switch {
	case used.kind == account:
		spec["serviceAccountName"] = target
	case used.kind == priorityClass:
		spec["priorityClassName"] = target
	case used.kind == claim:
		add(spec, "volumes", fields{"name": alias, "persistentVolumeClaim": fields{"claimName": target}})
	case style == 0:
		add(container, "envFrom", fields{source + "Ref": fields{"name": target}})
	case style == 1:
		add(container, "env", fields{"name": alias, "valueFrom": fields{source + "KeyRef": fields{"name": target, "key": "key"}}})
	case style == 2:
		add(spec, "volumes", fields{"name": alias, "projected": fields{"sources": []any{fields{source: fields{"name": target}}}}})
	case style == 3 && used.kind == secret:
		add(spec, "imagePullSecrets", fields{"name": target})
	case style == 3:
		add(spec, "initContainers", fields{"name": alias, "image": "image", "envFrom": []any{fields{"configMapRef": fields{"name": target}}}})
	default:
		field := cmp.Or(map[string]string{secret: "secretName"}[used.kind], "name")
		add(spec, "volumes", fields{"name": alias, source: fields{field: target}})
	}
}

// referenceStyles is the number of ways in which refer can use a ConfigMap or Secret.
const referenceStyles = 5
