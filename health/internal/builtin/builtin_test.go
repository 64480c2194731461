package builtin_test

import (
	"slices"
	"testing"

	"github.com/syncline-io/syncline/health"
	"github.com/syncline-io/syncline/health/internal/healthtest"
)

const (
	deployment  = "apiVersion: apps/v1, kind: Deployment"
	statefulSet = "apiVersion: apps/v1, kind: StatefulSet"
	daemonSet   = "apiVersion: apps/v1, kind: DaemonSet"
	replicaSet  = "apiVersion: apps/v1, kind: ReplicaSet"
	pod         = "apiVersion: v1, kind: Pod"
	job         = "apiVersion: batch/v1, kind: Job"
	cronJob     = "apiVersion: batch/v1, kind: CronJob"
	workflow    = "apiVersion: argoproj.io/v1alpha1, kind: Workflow"
	service     = "apiVersion: v1, kind: Service"
	ingress     = "apiVersion: networking.k8s.io/v1, kind: Ingress"
	claim       = "apiVersion: v1, kind: PersistentVolumeClaim"
	hpa         = "apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler"
	hpaV1       = "apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler"
	pdb         = "apiVersion: policy/v1, kind: PodDisruptionBudget"
	apiService  = "apiVersion: apiregistration.k8s.io/v1, kind: APIService"
	crd         = "apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition"
	configMap   = "apiVersion: v1, kind: ConfigMap"
)

var conditions = healthtest.Conditions

func workloadCases() []healthtest.Case {
	const three = "metadata: {generation: 2}, spec: {replicas: 3}, "
	const stale = "metadata: {generation: 2}, status: {observedGeneration: 1}"
	return []healthtest.Case{
		{"Deployment new", deployment, "status: {}", health.Progressing, "report a status"},
		{"Deployment stale", deployment, stale, health.Progressing, "observe generation 2; the status is of generation 1"},
		{"Deployment paused", deployment, "spec: {paused: true}, " + stale, health.Suspended, "paused"},
		{"Deployment old failure", deployment, three + "status: {observedGeneration: 1, conditions: [{type: Progressing, reason: ProgressDeadlineExceeded}]}", health.Progressing, "generation"},
		{"Deployment stuck", deployment, three + "status: {observedGeneration: 2, conditions: [{type: Progressing, reason: ProgressDeadlineExceeded, message: timed out}]}", health.Degraded, "ProgressDeadlineExceeded: timed out"},
		{"Deployment over quota", deployment, three + `status: {observedGeneration: 2, updatedReplicas: 1, conditions: [{type: ReplicaFailure, status: "True", reason: FailedCreate}]}`, health.Progressing, "1 of 3 replicas are updated: FailedCreate"},
		{"Deployment old replicas", deployment, three + "status: {observedGeneration: 2, replicas: 4, updatedReplicas: 3, availableReplicas: 4}", health.Progressing, "1 of 4 replicas are old"},
		{"Deployment starting", deployment, three + "status: {observedGeneration: 2, replicas: 3, updatedReplicas: 3, availableReplicas: 1}", health.Progressing, "1 of 3 replicas are available"},
		{"Deployment available", deployment, three + "status: {observedGeneration: 2, replicas: 3, updatedReplicas: 3, availableReplicas: 3}", health.Healthy, "3 of 3"},
		{"Deployment scaled to zero", deployment, "spec: {replicas: 0}, status: {observedGeneration: 1}", health.Healthy, "0 of 0"},
		{"Deployment in extensions", "apiVersion: extensions/v1beta1, kind: Deployment", stale, health.Progressing, "generation"},
		{"Deployment malformed", deployment, "spec: {replicas: three}, status: {observedGeneration: 1}", health.Unknown, "spec.replicas is not a count"},

		{"StatefulSet new", statefulSet, "status: {replicas: 0}", health.Progressing, "report a status"},
		{"StatefulSet stale", statefulSet, stale, health.Progressing, "generation"},
		{"StatefulSet starting", statefulSet, three + "status: {observedGeneration: 2, readyReplicas: 2}", health.Progressing, "2 of 3 replicas are ready"},
		{"StatefulSet short of partition", statefulSet, "spec: {replicas: 3, updateStrategy: {rollingUpdate: {partition: 1}}}, status: {observedGeneration: 2, readyReplicas: 3, updatedReplicas: 1}", health.Progressing, "1 of 2 replicas are updated"},
		{"StatefulSet at partition", statefulSet, "spec: {replicas: 3, updateStrategy: {rollingUpdate: {partition: 1}}}, status: {observedGeneration: 2, readyReplicas: 3, updatedReplicas: 2, updateRevision: b}", health.Healthy, "3 of 3"},
		{"StatefulSet OnDelete", statefulSet, "spec: {updateStrategy: {type: OnDelete}}, status: {observedGeneration: 2, updateRevision: b}", health.Healthy, ""},
		{"StatefulSet between revisions", statefulSet, three + "status: {observedGeneration: 2, readyReplicas: 3, currentRevision: a, updateRevision: b}", health.Progressing, "0 of 3 replicas are at revision b"},
		{"StatefulSet at revision", statefulSet, three + "status: {observedGeneration: 2, readyReplicas: 3, currentRevision: b, updateRevision: b}", health.Healthy, ""},

		{"DaemonSet new", daemonSet, "metadata: {generation: 1}, status: {desiredNumberScheduled: 0}", health.Progressing, "observe generation 1"},
		{"DaemonSet OnDelete", daemonSet, "spec: {updateStrategy: {type: OnDelete}}, status: {desiredNumberScheduled: 2}", health.Healthy, ""},
		{"DaemonSet updating", daemonSet, "status: {desiredNumberScheduled: 2, updatedNumberScheduled: 1, numberAvailable: 2}", health.Progressing, "1 of 2 pods are updated"},
		{"DaemonSet starting", daemonSet, "status: {desiredNumberScheduled: 2, updatedNumberScheduled: 2}", health.Progressing, "0 of 2 pods are available"},
		{"DaemonSet available", "apiVersion: extensions/v1beta1, kind: DaemonSet", "status: {desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberAvailable: 2}", health.Healthy, "2 of 2"},

		{"ReplicaSet stale", replicaSet, stale, health.Progressing, "generation"},
		{"ReplicaSet failing", replicaSet, conditions(`{type: ReplicaFailure, status: "True", message: quota}`), health.Degraded, "quota"},
		{"ReplicaSet starting", replicaSet, three + "status: {observedGeneration: 2, availableReplicas: 2}", health.Progressing, "2 of 3"},
		{"ReplicaSet available", "apiVersion: extensions/v1beta1, kind: ReplicaSet", three + "status: {observedGeneration: 2, availableReplicas: 3}", health.Healthy, "3 of 3"},
	}
}

func podCases() []healthtest.Case {
	const ready = `status: {phase: Running, conditions: [{type: Ready, status: "True"}]}`
	const never = "spec: {restartPolicy: Never}, "
	waiting := func(reason string) string {
		return "status: {phase: Pending, containerStatuses: [{name: app, state: {waiting: {reason: " + reason + "}}}]}"
	}
	return []healthtest.Case{
		{"Pod new", pod, "", health.Progressing, "pending"},
		{"Pod creating", pod, waiting("ContainerCreating"), health.Progressing, "ContainerCreating"},
		{"Pod unschedulable", pod, conditions(`{type: PodScheduled, status: "False", message: no nodes}`), health.Progressing, "no nodes"},
		{"Pod crashing", pod, waiting("CrashLoopBackOff"), health.Degraded, "container app is waiting: CrashLoopBackOff"},
		{"Pod without image", pod, waiting("ErrImagePull"), health.Degraded, "ErrImagePull"},
		{"Pod without config", pod, waiting("CreateContainerConfigError"), health.Degraded, "ConfigError"},
		{"Pod to completion, retrying", pod, never + waiting("ImagePullBackOff"), health.Progressing, "ImagePullBackOff"},
		{"Pod init container crashing", pod, "status: {phase: Pending, initContainerStatuses: [{name: init, state: {waiting: {reason: CrashLoopBackOff}}}]}", health.Progressing, "container init is waiting: CrashLoopBackOff"},
		{"Pod succeeded", pod, never + "status: {phase: Succeeded}", health.Healthy, "completed"},
		{"Pod failed", pod, never + "status: {phase: Failed, containerStatuses: [{name: a, state: {terminated: {exitCode: 0}}}, {name: b, state: {terminated: {exitCode: 137, reason: OOMKilled}}}]}", health.Degraded, "failed: container b exited with code 137: OOMKilled"},
		{"Pod ready", pod, ready, health.Healthy, "ready"},
		{"Pod not ready", pod, "status: {phase: Running}", health.Progressing, "not ready"},
		{"Pod restarted", pod, "status: {phase: Running, containerStatuses: [{name: app, lastState: {terminated: {exitCode: 1}}}]}", health.Degraded, "restarted after exiting with code 1"},
		{"Pod to completion, running", pod, never + ready, health.Progressing, "not completed"},
		{"Pod ignoring its policy", pod, `metadata: {annotations: {argocd.argoproj.io/ignore-restart-policy: "true"}}, ` + never + ready, health.Healthy, ""},
		{"Pod as hook keeps its policy", pod, `metadata: {annotations: {argocd.argoproj.io/ignore-restart-policy: "true", helm.sh/hook: pre-install}}, ` + never + ready, health.Progressing, ""},
		{"Pod with odd policy", pod, "spec: {restartPolicy: Often}, " + ready, health.Unknown, "Often"},
		{"Pod lost", pod, "status: {phase: Unknown, reason: NodeLost}", health.Unknown, "NodeLost"},
	}
}

func jobCases() []healthtest.Case {
	const early, late = `"2025-01-01T10:00:00Z"`, `"2025-01-01T11:00:00Z"`
	suspended := conditions(`{type: Suspended, status: "True"}`)
	return []healthtest.Case{
		{"Job running", job, "status: {active: 1, failed: 2}", health.Progressing, "1 active, 0 succeeded, 2 failed"},
		{"Job complete", job, conditions(`{type: Complete, status: "True"}`), health.Healthy, "completed"},
		{"Job not complete", job, conditions(`{type: Complete, status: "False"}`), health.Progressing, ""},
		{"Job failed", job, conditions(`{type: Failed, status: "True", reason: BackoffLimitExceeded}`), health.Degraded, "BackoffLimitExceeded"},
		{"Job suspended", job, "spec: {suspend: true}, " + suspended, health.Suspended, "suspended"},
		{"Job just resumed", job, "spec: {suspend: false}, " + suspended, health.Progressing, ""},
		{"Job resumed", job, conditions(`{type: Suspended, status: "False"}`), health.Progressing, ""},
		{"Job resumed and complete", job, conditions(`{type: Suspended, status: "False"}, {type: Complete, status: "True"}`), health.Healthy, ""},

		{"CronJob suspended", cronJob, "spec: {suspend: true}", health.Suspended, "suspended"},
		{"CronJob without status", cronJob, "", health.Progressing, ""},
		{"CronJob new", cronJob, "status: {}", health.Healthy, "scheduled yet"},
		{"CronJob never succeeded", cronJob, "status: {lastScheduleTime: " + late + "}", health.Healthy, "succeeded yet"},
		{"CronJob active", cronJob, "status: {active: [{}], lastScheduleTime: " + late + ", lastSuccessfulTime: " + early + "}", health.Healthy, "running"},
		{"CronJob failed", cronJob, "status: {lastScheduleTime: " + late + ", lastSuccessfulTime: " + early + "}", health.Degraded, "11:00:00Z did not succeed"},
		{"CronJob succeeded", cronJob, "status: {lastScheduleTime: " + early + ", lastSuccessfulTime: " + late + "}", health.Healthy, "last job succeeded"},
		{"CronJob malformed", cronJob, "status: {lastScheduleTime: noon}", health.Unknown, "not a time"},

		{"Workflow new", workflow, "", health.Progressing, "not started"},
		{"Workflow running", workflow, "status: {phase: Running}", health.Progressing, "running"},
		{"Workflow succeeded", workflow, "status: {phase: Succeeded}", health.Healthy, ""},
		{"Workflow failed", workflow, "status: {phase: Failed, message: step 2}", health.Degraded, "step 2"},
		{"Workflow error", workflow, "status: {phase: Error}", health.Degraded, ""},
		{"Workflow odd", workflow, "status: {phase: Lost}", health.Unknown, "Lost"},
	}
}

func otherBuiltInCases() []healthtest.Case {
	const address = "status: {loadBalancer: {ingress: [{hostname: lb.example}]}}"
	const able = `{type: AbleToScale, status: "True"}`
	const established = `{type: Established, status: "True"}`
	annotated := func(value string) string {
		return "metadata: {annotations: {autoscaling.alpha.kubernetes.io/conditions: '" + value + "'}}"
	}
	return []healthtest.Case{
		{"Service", service, "spec: {type: ClusterIP}", health.Healthy, ""},
		{"Service unassigned", service, "spec: {type: LoadBalancer}", health.Progressing, "address"},
		{"Service assigned", service, "spec: {type: LoadBalancer}, " + address, health.Healthy, "lb.example"},
		{"Ingress unassigned", ingress, "status: {loadBalancer: {}}", health.Progressing, "address"},
		{"Ingress assigned", "apiVersion: extensions/v1beta1, kind: Ingress", address, health.Healthy, ""},

		{"claim new", claim, "", health.Progressing, "not bound"},
		{"claim pending", claim, "status: {phase: Pending}", health.Progressing, "not bound"},
		{"claim bound", claim, "status: {phase: Bound}", health.Healthy, ""},
		{"claim lost", claim, "spec: {volumeName: pv1}, status: {phase: Lost}", health.Degraded, "pv1"},
		{"claim odd", claim, "status: {phase: Odd}", health.Unknown, "Odd"},

		{"autoscaler new", hpa, "", health.Progressing, ""},
		{"autoscaler able", hpa, conditions(able), health.Healthy, ""},
		{"autoscaler stale", hpa, "metadata: {generation: 2}, status: {observedGeneration: 1, conditions: [" + able + "]}", health.Progressing, "generation"},
		{"autoscaler limited", "apiVersion: autoscaling/v2beta1, kind: HorizontalPodAutoscaler", conditions(`{type: ScalingLimited, status: "True"}`), health.Healthy, ""},
		{"autoscaler without target", hpa, conditions(`{type: AbleToScale, reason: FailedGetScale}`), health.Degraded, "FailedGetScale"},
		{"autoscaler without metrics", hpa, conditions(able + `, {type: ScalingActive, reason: FailedGetResourceMetric}`), health.Degraded, "FailedGetResourceMetric"},
		{"autoscaler v1 new", hpaV1, "", health.Progressing, ""},
		{"autoscaler v1 able", hpaV1, annotated(`[{"type":"AbleToScale","status":"True"}]`), health.Healthy, ""},
		{"autoscaler v1 malformed", hpaV1, annotated(`[{`), health.Unknown, "not JSON"},

		{"budget new", pdb, "status: {expectedPods: 0}", health.Progressing, ""},
		{"budget stale", pdb, `metadata: {generation: 2}, status: {observedGeneration: 1, conditions: [{type: DisruptionAllowed, status: "True"}]}`, health.Progressing, "generation"},
		{"budget used up", pdb, conditions(`{type: DisruptionAllowed, status: "False", reason: InsufficientPods}`), health.Healthy, "0 may be disrupted"},
		{"budget failing", pdb, conditions(`{type: DisruptionAllowed, status: "False", reason: SyncFailed}`), health.Degraded, "SyncFailed"},

		{"API available", apiService, conditions(`{type: Available, status: "True"}`), health.Healthy, ""},
		{"API unavailable", apiService, conditions(`{type: Available, status: "False", reason: MissingEndpoints}`), health.Progressing, "MissingEndpoints"},

		{"CRD new", crd, "status: {conditions: null}", health.Progressing, "established"},
		{"CRD only approved", crd, conditions(`{type: KubernetesAPIApprovalPolicyConformant, status: "True"}`), health.Progressing, ""},
		{"CRD installing", crd, conditions(`{type: Established, status: "False", reason: Installing}`), health.Progressing, "installed"},
		{"CRD established", crd, conditions(established), health.Healthy, ""},
		{"CRD terminating", crd, conditions(established + `, {type: Terminating, status: "True"}`), health.Progressing, "deleted"},
		{"CRD name taken", crd, conditions(`{type: NamesAccepted, status: "False", reason: KindConflict}`), health.Degraded, "KindConflict"},
		{"CRD not structural", crd, conditions(established + `, {type: NonStructuralSchema, status: "True"}`), health.Degraded, "structural"},
		{"CRD not established", crd, conditions(`{type: Established, status: "False"}`), health.Degraded, "not established"},

		{"ConfigMap", configMap, "", "", ""},
		{"built-in kind with conditions", "apiVersion: v1, kind: Node", conditions(`{type: Ready, status: "False"}`), "", ""},
		{"deleting", configMap, `metadata: {deletionTimestamp: "2025-01-01T10:00:00Z"}`, health.Progressing, "pending deletion"},
		{"deleting, held", service, `metadata: {deletionTimestamp: "2025-01-01T10:00:00Z", finalizers: [a.io/keep]}`, health.Progressing, "held by a.io/keep"},
		{"deleted hook", job, `metadata: {deletionTimestamp: "2025-01-01T10:00:00Z", finalizers: [argocd.argoproj.io/hook-finalizer]}, ` + conditions(`{type: Complete, status: "True"}`), health.Healthy, ""},
	}
}

func allCases() []healthtest.Case {
	return slices.Concat(workloadCases(), podCases(), jobCases(), otherBuiltInCases())
}

func TestRules(t *testing.T) { healthtest.Check(t, allCases()) }

func TestWrongTypeNeverImprovesHealth(t *testing.T) { healthtest.CheckWrongTypes(t, allCases()) }
