package strict

import (
	"math"
	"regexp"
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation"
)

func defaultPodSpec(spec node) {
	spec.fill(object{
		"dnsPolicy": "ClusterFirst", "restartPolicy": "Always", "schedulerName": "default-scheduler",
		"securityContext": object{}, "terminationGracePeriodSeconds": 30, "serviceAccountName": spec.at("serviceAccount").value,
	})
	spec.at("serviceAccount").set(spec.at("serviceAccountName").value)
	for _, container := range containersOf(spec) {
		defaultContainer(container)
	}
	for _, volume := range spec.all("volumes[]") {
		defaultVolume(volume)
	}
	roundAmounts(spec.all("overhead", "resources.limits", "resources.requests"))
}

func containersOf(spec node) []node { return spec.all("containers[]", "initContainers[]") }

// defaultPod adds what a Pod gets and a template does not.
func defaultPod(pod node) {
	spec := pod.at("spec")
	defaultPodSpec(spec)
	spec.fill(object{"enableServiceLinks": true})
	if grace := spec.at("terminationGracePeriodSeconds"); grace.number() < 0 {
		grace.set(1)
	}
	for _, container := range containersOf(spec) {
		for _, limit := range container.at("resources.limits").entries() {
			if request := container.at("resources.requests").key(limit.name); !request.present() {
				request.set(limit.value)
			}
		}
		for _, port := range container.all("ports[]") {
			if number := port.at("containerPort"); spec.at("hostNetwork").isTrue() && number.number() != 0 {
				port.fill(object{"hostPort": number.value})
			}
		}
	}
}

// admitPod gives a Pod the tolerations and the priority that a server's admission does.
func admitPod(_ Write, old, pod node) error {
	spec := pod.at("spec")
	for _, taint := range []string{"node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"} {
		tolerations := spec.at("tolerations")
		if !slices.ContainsFunc(tolerations.items(), func(t node) bool { return t.at("key").is(taint, "") && t.at("effect").is("NoExecute", "") }) {
			list, _ := tolerations.value.([]any)
			tolerations.set(append(list, object{"key": taint, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": int64(300)}))
		}
	}
	spec.fill(object{"priority": old.at("spec.priority").value, "preemptionPolicy": old.at("spec.preemptionPolicy").value})
	if spec.at("priorityClassName").empty() {
		spec.fill(object{"priority": 0, "preemptionPolicy": "PreemptLowerPriority"})
	}
	return nil
}

var unixID = between(0, math.MaxInt32)

var podSpecChecks = table{
	"activeDeadlineSeconds":                    between(1, math.MaxInt32),
	"affinity":                                 affinityChecks.apply,
	"containers":                               required,
	"dnsConfig.nameservers":                    func(n node) { n.invalidIf(len(n.items()) > 3, "must not have more than 3 nameservers") },
	"dnsConfig.nameservers[]":                  ipAddress,
	"dnsConfig.options[]":                      func(n node) { required(n.at("name").as(n)) },
	"dnsConfig.searches[]":                     format(searchDomainProblems),
	"dnsPolicy":                                oneOf("ClusterFirstWithHostNet", "ClusterFirst", "Default", "None"),
	"hostAliases[].hostnames[]":                dnsSubdomain,
	"hostAliases[].ip":                         ipAddress,
	"hostname":                                 optional(dnsLabel),
	"nodeName":                                 optional(dnsSubdomain),
	"nodeSelector":                             labelSet,
	"os.name":                                  required,
	"os":                                       func(n node) { optional(oneOf("linux", "windows"))(n.at("name").as(n)) },
	"preemptionPolicy":                         oneOf("PreemptLowerPriority", "Never"),
	"priorityClassName":                        optional(dnsSubdomain),
	"readinessGates[].conditionType":           qualifiedName,
	"restartPolicy":                            oneOf("Always", "OnFailure", "Never"),
	"runtimeClassName":                         given(dnsSubdomain),
	"schedulingGates":                          checkGates,
	"securityContext":                          securityChecks.apply,
	"securityContext.fsGroup":                  unixID,
	"securityContext.fsGroupChangePolicy":      oneOf("Always", "OnRootMismatch"),
	"securityContext.supplementalGroups[]":     unixID,
	"securityContext.supplementalGroupsPolicy": oneOf("Merge", "Strict"),
	"securityContext.sysctls":                  checkSysctls,
	"serviceAccountName":                       optional(dnsSubdomain),
	"subdomain":                                optional(dnsLabel),
	"tolerations[]":                            checkToleration,
	"topologySpreadConstraints":                checkSpread,
}

// securityChecks holds what the security contexts of a pod and of a container share.
var securityChecks = table{"runAsUser": unixID, "runAsGroup": unixID, "seccompProfile": checkProfile, "appArmorProfile": checkProfile}

func checkGates(gates node) {
	seen := map[string]bool{}
	for _, gate := range gates.items() {
		qualifiedName(gate.at("name").as(gate))
		gate.unique(seen, gate.at("name").text())
	}
}

var sysctlName = regexp.MustCompile(`^[a-z0-9]([\w-]*[a-z0-9])?([./][a-z0-9]([\w-]*[a-z0-9])?)*$`)

func checkSysctls(sysctls node) {
	seen := map[string]bool{}
	for _, name := range sysctls.all("[].name") {
		needs(func(n node) { n.invalidIf(!sysctlName.MatchString(n.text()), "must be the name of a kernel parameter") })(name)
		name.unique(seen, name.text())
	}
}

func checkProfile(profile node) {
	if !profile.present() {
		return
	}
	needs(oneOf("Localhost", "RuntimeDefault", "Unconfined"))(profile.at("type"))
	local, file := profile.at("type").is("Localhost"), profile.at("localhostProfile")
	file.requiredIf(local && !file.present(), "must be set when the type is Localhost")
	file.invalidIf(!local && file.present(), "can only be set when the type is Localhost")
	if local && profile.name == "seccompProfile" {
		relativePath(file)
	}
}

func searchDomainProblems(domain string) []string {
	if domain == "." {
		return nil
	}
	return validation.IsDNS1123SubdomainWithUnderscore(strings.TrimSuffix(domain, "."))
}

func checkPodSpec(spec node) {
	spec.value = spec.ensure()
	podSpecChecks.apply(spec)
	checkContainers(spec, checkVolumes(spec.at("volumes")))
	if config := spec.at("dnsConfig"); spec.at("dnsPolicy").is("None") {
		needs(table{"nameservers": required}.apply)(config)
	}
	shared := spec.at("shareProcessNamespace")
	shared.as(spec.at("securityContext.shareProcessNamespace")).
		invalidIf(shared.isTrue() && spec.at("hostPID").isTrue(), "cannot be enabled together with hostPID")
	for _, port := range spec.all("containers[].ports[]") {
		host := port.at("hostPort")
		host.invalidIf(spec.at("hostNetwork").isTrue() && host.present() && host.number() != port.at("containerPort").number(),
			"must match `containerPort` when `hostNetwork` is true")
	}
}

func checkTemplate(template node) {
	labelSet(template.at("metadata.labels").as(template.at("labels")))
	template.add(apivalidation.ValidateAnnotations(template.at("metadata.annotations").labels(), template.path.Child("annotations"))...)
	checkPodSpec(template.at("spec"))
	ephemeral := template.at("spec.ephemeralContainers")
	ephemeral.forbiddenIf(!ephemeral.empty(), "ephemeral containers are not allowed in a pod template")
}

func checkPod(old, pod node) {
	spec, was := pod.at("spec"), old.at("spec")
	checkPodSpec(spec)
	for _, container := range containersOf(spec) {
		image := container.at("image")
		image.invalidIf(strings.TrimSpace(image.text()) != image.text(), "must not have leading or trailing whitespace")
	}
	if old.present() {
		checkPodUpdate(was, spec)
	}
}

func checkPodUpdate(was, spec node) {
	for _, list := range []string{"containers", "initContainers"} {
		if len(spec.at(list).items()) != len(was.at(list).items()) {
			spec.at(list).forbiddenIf(true, "pod updates may not add or remove containers")
			return
		}
	}
	deadline, before := spec.at("activeDeadlineSeconds"), was.at("activeDeadlineSeconds")
	deadline.invalidIf(before.present() && (!deadline.present() || deadline.number() > before.number()), "may only be lowered")
	tolerations := spec.at("tolerations")
	tolerations.forbiddenIf(!includes(tolerations, was.at("tolerations"), "tolerationSeconds"), "existing ones may only change their tolerationSeconds")
	for _, name := range spec.all("schedulingGates[].name") {
		name.forbiddenIf(!name.is(was.texts("schedulingGates[].name")...), "scheduling gates may only be removed")
	}
	mutable := []string{"containers[].image", "initContainers[].image", "activeDeadlineSeconds", "tolerations", "schedulingGates"}
	if !was.at("schedulingGates").empty() {
		mutable = append(mutable, "nodeSelector", "affinity.nodeAffinity")
	}
	spec.forbiddenIf(!spec.equals(was, mutable...), "pod updates may not change fields other than "+strings.Join(mutable, ", "))
}

// includes reports whether a list has all the items of another, but for one field of each.
func includes(list, other node, ignored string) bool {
	return !slices.ContainsFunc(other.items(), func(wanted node) bool {
		return !slices.ContainsFunc(list.items(), func(item node) bool { return item.equals(wanted, ignored) })
	})
}
