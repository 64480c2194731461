package strict

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

var probes = []string{"livenessProbe", "readinessProbe", "startupProbe"}

// floatingImage matches a well-formed image that has the tag "latest", or neither a tag nor a digest.
var floatingImage = regexp.MustCompile(`^([\w.-]+(:\d+)?/)?[a-z0-9]+(([._/]|__|-+)[a-z0-9]+)*(:latest(@sha\d+:[0-9a-f]{64,})?)?$`)

func defaultContainer(container node) {
	pull := "IfNotPresent"
	if floatingImage.MatchString(container.at("image").text()) {
		pull = "Always"
	}
	container.fill(object{"imagePullPolicy": pull, "terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File"})
	container.fillAll(map[string]object{"ports[]": {"protocol": "TCP"}, "env[].valueFrom.fieldRef": {"apiVersion": "v1"}})
	for _, probe := range container.all(probes...) {
		probe.fill(object{"timeoutSeconds": 1, "periodSeconds": 10, "successThreshold": 1, "failureThreshold": 3})
	}
	for _, handler := range append(container.all(probes...), container.all("lifecycle.postStart", "lifecycle.preStop")...) {
		handler.fillAll(map[string]object{"httpGet": {"path": "/", "scheme": "HTTP"}, "grpc": {"service": ""}})
	}
	roundAmounts(container.all("resources.limits", "resources.requests"))
}

// roundAmounts rounds the quantities in lists of resources up to thousandths.
func roundAmounts(lists []node) {
	for _, list := range lists {
		for _, amount := range list.entries() {
			if quantity := amount.quantity(); !quantity.RoundUp(resource.Milli) {
				amount.set(quantity.String())
			}
		}
	}
}

var envName = format(validation.IsRelaxedEnvVarName)

var containerChecks = table{
	"env[]":                     checkEnv,
	"envFrom":                   checkEnvFrom,
	"image":                     required,
	"imagePullPolicy":           oneOf("Always", "IfNotPresent", "Never"),
	"name":                      needs(dnsLabel),
	"ports":                     checkContainerPorts,
	"resizePolicy":              checkResizePolicy,
	"resources":                 checkResources,
	"securityContext":           both(securityChecks.apply, checkEscalation),
	"securityContext.procMount": oneOf("Default", "Unmasked"),
	"terminationMessagePolicy":  oneOf("File", "FallbackToLogsOnError"),
}

// checkContainers validates a pod's containers and init containers. volumes has the pod's valid volumes by name.
func checkContainers(spec node, volumes map[string]node) {
	names, hostPorts, regular := map[string]bool{}, map[string]bool{}, len(spec.at("containers").items())
	for i, container := range containersOf(spec) {
		containerChecks.apply(container)
		checkMounts(container, volumes)
		container.at("name").unique(names, container.at("name").text())
		resize := container.at("resizePolicy")
		restarts := slices.ContainsFunc(resize.items(), func(policy node) bool { return !policy.at("restartPolicy").is("NotRequired") })
		resize.invalidIf(spec.at("restartPolicy").is("Never") && restarts,
			"must be 'NotRequired' when the pod's `restartPolicy` is 'Never'")
		if i < regular {
			checkHostPorts(container, hostPorts)
		} else {
			checkHostPorts(container.as(spec.at("initContainers").index(0)), map[string]bool{})
		}
		if i < regular || container.at("restartPolicy").is("Always") {
			checkHandlers(container, spec.at("terminationGracePeriodSeconds").number())
			continue
		}
		for _, found := range append(container.all(probes...), container.all("lifecycle")...) {
			found.forbiddenIf(true, "may not be set for init containers without restartPolicy=Always")
		}
	}
}

func checkHostPorts(container node, taken map[string]bool) {
	for _, port := range container.all("ports[]") {
		if host := port.at("hostPort"); host.present() {
			host.unique(taken, fmt.Sprintf("%s/%s/%d", port.at("protocol").text(), port.at("hostIP").text(), host.number()))
		}
	}
}

func checkContainerPorts(ports node) {
	names := map[string]bool{}
	for _, item := range ports.items() {
		table{"name": optional(portName), "hostPort": port, "protocol": protocol}.apply(item)
		if name := item.at("name"); len(validation.IsValidPortName(name.text())) == 0 {
			name.unique(names, name.text())
		}
		number := item.at("containerPort")
		number.requiredIf(number.number() == 0, "")
		if number.number() != 0 {
			port(number)
		}
	}
}

func checkResizePolicy(list node) {
	seen := map[string]bool{}
	for _, policy := range list.items() {
		policy.unique(seen, policy.at("resourceName").text())
		needs(oneOf("cpu", "memory"))(policy.at("resourceName").as(list))
		needs(oneOf("NotRequired", "RestartContainer"))(policy.at("restartPolicy").as(list))
	}
}

func checkEscalation(context node) {
	privileged := context.at("privileged").isTrue() || slices.Contains(context.texts("capabilities.add[]"), "CAP_SYS_ADMIN")
	context.invalidIf(privileged && context.at("allowPrivilegeEscalation").value == false,
		"`allowPrivilegeEscalation` cannot be false with `privileged` or CAP_SYS_ADMIN")
}

var probeChecks = table{
	"failureThreshold": notNegative, "initialDelaySeconds": notNegative, "periodSeconds": notNegative,
	"successThreshold": notNegative, "terminationGracePeriodSeconds": positive, "timeoutSeconds": notNegative,
}

var actionChecks = map[string]table{
	"exec":      {"command": required},
	"grpc":      {"port": port},
	"httpGet":   {"port": port, "scheme": oneOf("HTTP", "HTTPS"), "httpHeaders": checkHeaders},
	"tcpSocket": {"port": port},
}

func checkHeaders(headers node) {
	for _, name := range headers.all("[].name") {
		format(validation.IsHTTPHeaderName)(name.as(headers))
	}
}

func checkHandlers(container node, gracePeriod int64) {
	for _, handler := range append(container.all(probes...), container.all("lifecycle.postStart", "lifecycle.preStop")...) {
		action := handler.onlyOne("handler type", "exec", "httpGet", "tcpSocket", "grpc", "sleep")
		actionChecks[action.name].apply(action)
		if action.name == "sleep" {
			between(0, gracePeriod)(action.at("seconds").as(action))
		}
		probeChecks.apply(handler)
	}
	for _, threshold := range container.all("livenessProbe.successThreshold", "startupProbe.successThreshold") {
		threshold.invalidIf(threshold.number() != 1, "must be 1")
	}
	grace := container.at("readinessProbe.terminationGracePeriodSeconds")
	grace.invalidIf(grace.present(), "must not be set for readinessProbes")
}

var (
	volumeFields = []string{"metadata.name", "metadata.namespace", "metadata.uid", "metadata.labels", "metadata.annotations"}
	envFields    = []string{
		"metadata.name", "metadata.namespace", "metadata.uid", "spec.nodeName", "spec.serviceAccountName",
		"status.hostIP", "status.hostIPs", "status.podIP", "status.podIPs",
	}
	// otherPodFields are fields that the server knows, but allows in neither an environment variable nor a volume.
	otherPodFields = []string{"spec.restartPolicy", "spec.schedulerName", "status.phase"}
	subscripted    = regexp.MustCompile(`^metadata\.(labels|annotations)\['(.*)'\]$`)
)

var keyReference = table{"name": dnsSubdomain, "key": needs(dataKey)}

var envChecks = table{
	"name":                       needs(envName),
	"valueFrom.configMapKeyRef":  keyReference.apply,
	"valueFrom.fieldRef":         fieldReference(envFields),
	"valueFrom.resourceFieldRef": checkResourceReference,
	"valueFrom.secretKeyRef":     keyReference.apply,
}

func checkEnv(variable node) {
	envChecks.apply(variable)
	if from := variable.at("valueFrom"); from.present() {
		from.invalidIf(len(from.fields()) != 1, "must specify exactly one source")
		from.invalidIf(len(from.fields()) == 1 && !variable.at("value").empty(), "may not be specified when `value` is not empty")
	}
}

func checkEnvFrom(list node) {
	for _, source := range list.items() {
		optional(envName)(source.at("prefix"))
		references := source.all("configMapRef", "secretRef")
		list.invalidIf(len(references) != 1, "must specify exactly one of `configMapRef` and `secretRef`")
		for _, reference := range references {
			needs(format(func(name string) []string { return apivalidation.NameIsDNSSubdomain(name, true) }))(reference.at("name"))
		}
	}
}

func fieldReference(allowed []string) check {
	return func(reference node) {
		path := reference.at("fieldPath")
		switch match := subscripted.FindStringSubmatch(path.text()); {
		case !reference.present():
		case path.empty():
			required(path)
		case !reference.at("apiVersion").is("v1"):
			path.invalidIf(true, "needs the apiVersion v1")
		case match != nil && match[1] == "labels":
			qualifiedName(node{value: match[2], path: reference.path, errs: reference.errs})
		case match != nil:
			qualifiedName(node{value: strings.ToLower(match[2]), path: reference.path, errs: reference.errs})
		case path.is(slices.Concat(envFields, volumeFields, otherPodFields)...):
			oneOf(allowed...)(path)
		default:
			path.invalidIf(true, "is not a field of the downward API")
		}
	}
}

func checkResourceReference(reference node) {
	name, divisor := reference.at("resource"), reference.at("divisor")
	if !reference.present() || strings.Contains(name.text(), ".hugepages-") {
		return
	}
	known := []string{"limits.cpu", "requests.cpu", "limits.memory", "requests.memory", "limits.ephemeral-storage", "requests.ephemeral-storage"}
	needs(oneOf(known...))(name)
	units := strings.Fields("1 1k 1M 1G 1T 1P 1E 1Ki 1Mi 1Gi 1Ti 1Pi 1Ei")
	if strings.HasSuffix(name.text(), ".cpu") {
		units = []string{"1m", "1"}
	}
	divisor.invalidIf(name.is(known...) && !divisor.quantity().IsZero() && !divisor.is(units...), "must be one of "+strings.Join(units, ", "))
}

func checkResources(resources node) {
	limits, requests := resources.at("limits"), resources.at("requests")
	var hugePages, computes bool
	for _, amount := range append(limits.entries(), requests.entries()...) {
		huge := strings.HasPrefix(amount.name, "hugepages-")
		hugePages, computes = hugePages || huge, computes || amount.name == "cpu" || amount.name == "memory"
		standard := huge || slices.Contains([]string{"cpu", "memory", "ephemeral-storage"}, amount.name)
		if len(validation.IsQualifiedName(amount.name)) > 0 || !standard && !strings.Contains(amount.name, "/") {
			amount.add(field.Invalid(amount.path, amount.name, "must be a standard resource for containers, or fully qualified"))
		}
		amount.invalidIf(amount.quantity().Sign() < 0, "must be greater than or equal to 0")
		amount.invalidIf(extended(amount.name) && amount.quantity().MilliValue()%1000 != 0, "must be an integer")
	}
	resources.forbiddenIf(hugePages && !computes, "HugePages require cpu or memory")
	for _, request := range requests.entries() {
		limit, exact := limits.key(request.name), extended(request.name) || strings.HasPrefix(request.name, "hugepages-")
		if !limit.present() {
			limits.requiredIf(exact, "a limit must be set for "+request.name)
			continue
		}
		order := request.quantity().Cmp(*limit.quantity())
		request.as(requests).invalidIf(exact && order != 0, fmt.Sprintf("must be equal to %s limit of %s", request.name, limit.text()))
		request.as(requests).invalidIf(!exact && order > 0, fmt.Sprintf("must be less than or equal to %s limit of %s", request.name, limit.text()))
	}
}

func extended(resourceName string) bool {
	return strings.Contains(resourceName, "/") && !strings.Contains(resourceName, "kubernetes.io/")
}
