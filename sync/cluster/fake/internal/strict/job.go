package strict

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func defaultJob(job node) {
	spec := job.at("spec")
	defaultJobTemplate(spec)
	if !spec.at("parallelism").present() {
		spec.fill(object{"completions": 1, "parallelism": 1})
	}
	if spec.at("backoffLimitPerIndex").present() {
		spec.fill(object{"backoffLimit": math.MaxInt32})
	}
	if spec.at("podFailurePolicy").present() {
		spec.fill(object{"podReplacementPolicy": "Failed"})
	}
	spec.fill(object{
		"backoffLimit": 6, "completionMode": "NonIndexed", "suspend": false, "manualSelector": false, "podReplacementPolicy": "TerminatingOrFailed",
	})
	// As on a server, a Job without labels shares its template's map of labels, and so gets the generated ones too.
	job.fill(object{"metadata.labels": spec.at("template.metadata.labels").value})
}

func defaultJobTemplate(spec node) {
	defaultPodSpec(spec.at("template.spec"))
	spec.fillAll(map[string]object{"podFailurePolicy.rules[].onPodConditions[]": {"status": "True"}})
}

func defaultCronJob(obj node) {
	obj.at("spec").fill(object{"concurrencyPolicy": "Allow", "suspend": false, "successfulJobsHistoryLimit": 3, "failedJobsHistoryLimit": 1})
	defaultJobTemplate(obj.at("spec.jobTemplate.spec"))
}

func generatedLabels(job node) labels.Set {
	name, uid := job.at("metadata.name").text(), job.at("metadata.uid").text()
	return labels.Set{"job-name": name, batchv1.JobNameLabel: name, "controller-uid": uid, batchv1.ControllerUidLabel: uid}
}

func generateJobSelector(_ Write, old, job node) error {
	if old.present() || job.at("spec.manualSelector").isTrue() {
		return nil
	}
	for name, value := range generatedLabels(job) {
		if label := job.at("spec.template.metadata.labels").key(name); !label.present() {
			label.set(value)
		}
	}
	if label := job.at("spec.selector.matchLabels").key(batchv1.ControllerUidLabel); !label.present() {
		label.set(job.at("metadata.uid").value)
	}
	return nil
}

func checkGeneratedSelector(job node) {
	spec, generated := job.at("spec"), generatedLabels(job)
	if spec.at("manualSelector").isTrue() || !spec.at("selector").present() {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(generated)) {
		label := spec.at("template.metadata.labels").key(name)
		label.requiredIf(!label.present(), "must be "+generated[name])
		label.invalidIf(label.present() && !label.is(generated[name]), "must be "+generated[name])
	}
	selector, err := metav1.LabelSelectorAsSelector(spec.at("selector").selector())
	spec.at("selector").invalidIf(err == nil && !selector.Matches(generated), "`selector` not auto-generated")
}

func checkJob(old, job node) {
	spec, name := job.at("spec"), job.at("metadata.name")
	checkJobSpec(spec)
	required(spec.at("selector"))
	checkSelects(spec)
	checkGeneratedSelector(job)
	if completions := spec.at("completions").number(); spec.at("completionMode").is("Indexed") && completions > 0 {
		host := fmt.Sprintf("%s-%d", name.text(), completions-1)
		name.invalidIf(len(validation.IsDNS1123Label(host)) > 0, "gives a pod the host name "+host+", which is not a DNS label")
	}
	if old.present() {
		checkJobUpdate(old, spec)
	}
}

func checkJobUpdate(old, spec node) {
	was := old.at("spec")
	immutable(was, spec, "selector", "completionMode", "podFailurePolicy", "backoffLimitPerIndex", "managedBy", "successPolicy")
	completions := spec.at("completions")
	inTandem := spec.at("completionMode").is("Indexed") && (!completions.present() || completions.equals(spec.at("parallelism")))
	completions.invalidIf(!inTandem && !completions.equals(was.at("completions")), "can change only in an Indexed Job, together with parallelism")
	var mutable []string
	if was.at("suspend").isTrue() && !old.at("status.startTime").present() {
		mutable = []string{"metadata.labels", "metadata.annotations", "spec.nodeSelector", "spec.tolerations", "spec.schedulingGates", "spec.affinity"}
		for _, path := range []string{"template.spec.affinity.podAffinity", "template.spec.affinity.podAntiAffinity"} {
			spec.at("template").invalidIf(!spec.at(path).equals(was.at(path)), "field is immutable")
		}
	}
	spec.at("template").invalidIf(!spec.at("template").equals(was.at("template"), mutable...), "field is immutable")
}

var jobChecks = table{
	"activeDeadlineSeconds": notNegative, "backoffLimit": notNegative, "backoffLimitPerIndex": notNegative, "completions": notNegative,
	"maxFailedIndexes": notNegative, "parallelism": notNegative, "ttlSecondsAfterFinished": notNegative,
	"completionMode": oneOf("NonIndexed", "Indexed"),
	"managedBy":      given(func(n node) { n.add(validation.IsDomainPrefixedPath(n.path, n.text())...) }),
	"template":       checkTemplate,
}

func checkJobSpec(spec node) {
	jobChecks.apply(spec)
	checkIndexes(spec)
	restart, policy := spec.at("template.spec.restartPolicy"), spec.at("podFailurePolicy")
	restart.requiredIf(restart.is("Always"), `valid values: "OnFailure", "Never"`)
	restart.invalidIf(restart.is("OnFailure") && policy.present(), `only "Never" is supported when podFailurePolicy is specified`)
	if policy.present() {
		oneOf("Failed")(spec.at("podReplacementPolicy"))
	} else {
		oneOf("Failed", "TerminatingOrFailed")(spec.at("podReplacementPolicy"))
	}
	for _, rule := range policy.all("rules[]") {
		checkFailureRule(spec, rule)
	}
}

func checkIndexes(spec node) {
	completions, failed, perIndex := spec.at("completions"), spec.at("maxFailedIndexes"), spec.at("backoffLimitPerIndex")
	perIndex.requiredIf(failed.present() && !perIndex.present(), "when maxFailedIndexes is specified")
	if !spec.at("completionMode").is("Indexed") {
		for _, found := range spec.all("backoffLimitPerIndex", "maxFailedIndexes", "successPolicy") {
			found.invalidIf(found.name == "successPolicy" || spec.at("completionMode").is("NonIndexed", ""), "requires indexed completion mode")
		}
		return
	}
	required(completions)
	spec.at("parallelism").invalidIf(spec.at("parallelism").number() > 100_000, "must be at most 100000 in an Indexed Job")
	for _, count := range spec.all("maxFailedIndexes", "successPolicy.rules[].succeededCount") {
		count.invalidIf(completions.present() && count.number() > completions.number(), "must be less than or equal to completions")
	}
	table{
		"rules":                  required,
		"rules[]":                func(n node) { n.requiredIf(len(n.fields()) == 0, "needs succeededCount or succeededIndexes") },
		"rules[].succeededCount": notNegative,
	}.apply(spec.at("successPolicy"))
}

var failureRuleChecks = table{
	"action":                   needs(oneOf("Count", "FailIndex", "FailJob", "Ignore")),
	"onExitCodes.operator":     needs(oneOf("In", "NotIn")),
	"onExitCodes.values":       checkExitCodes,
	"onPodConditions[].status": oneOf("False", "True", "Unknown"),
	"onPodConditions[].type":   qualifiedName,
}

func checkFailureRule(spec, rule node) {
	failureRuleChecks.apply(rule)
	rule.invalidIf(len(rule.all("onExitCodes", "onPodConditions")) != 1, "must specify exactly one of onExitCodes and onPodConditions")
	action, container := rule.at("action"), rule.at("onExitCodes.containerName")
	action.invalidIf(action.is("FailIndex") && !spec.at("backoffLimitPerIndex").present(), "requires backoffLimitPerIndex to be set")
	container.invalidIf(container.present() && !container.is(spec.at("template.spec").texts("containers[].name", "initContainers[].name")...),
		"must be the name of a container in the template")
}

func checkExitCodes(values node) {
	codes, seen := values.items(), map[string]bool{}
	values.invalidIf(len(codes) == 0, "at least one value is required")
	values.invalidIf(!slices.IsSortedFunc(codes, func(a, b node) int { return int(a.number() - b.number()) }), "must be ordered")
	for _, code := range codes {
		code.invalidIf(code.number() == 0 && values.parent.at("operator").is("In"), "must not be 0 for the In operator")
		code.unique(seen, fmt.Sprint(code.value))
	}
}

var cronJobChecks = table{
	"concurrencyPolicy":          oneOf("Allow", "Forbid", "Replace"),
	"failedJobsHistoryLimit":     notNegative,
	"jobTemplate.spec":           checkJobSpec,
	"jobTemplate.spec.selector":  func(n node) { n.invalidIf(n.present(), "`selector` will be auto-generated") },
	"schedule":                   needs(checkSchedule),
	"startingDeadlineSeconds":    notNegative,
	"successfulJobsHistoryLimit": notNegative,
	"timeZone":                   checkTimeZone,
}

func checkCronJob(_, obj node) {
	cronJobChecks.apply(obj.at("spec"))
	name := obj.at("metadata.name")
	name.invalidIf(len(name.text()) > 52, "must be no more than 52 characters")
	if manual := obj.at("spec.jobTemplate.spec.manualSelector"); manual.isTrue() {
		manual.add(field.NotSupported(manual.path, true, []string{"false"}))
	}
}

func checkSchedule(schedule node) {
	if strings.Contains(schedule.text(), "TZ") {
		schedule.invalidIf(true, "cannot use TZ or CRON_TZ in schedule, use timeZone field instead")
	} else if _, err := cron.ParseStandard(schedule.text()); err != nil {
		schedule.invalidIf(true, err.Error())
	}
}

func checkTimeZone(zone node) {
	_, err := time.LoadLocation(zone.text())
	zone.invalidIf(zone.present() && (err != nil || zone.is("", "Local")), "must be a zone of the IANA time zone database")
}
