package health

import "cmp"

func gitOpsPromoter() []entry {
	const group = "promoter.argoproj.io"
	ready := first(staleness, promoterReady)
	return []entry{
		// A CommitStatus has done its job once it is published, whatever its phase.
		kinds(group, "ClusterScmProvider", "CommitStatus", "GitRepository", "PullRequest", "ScmProvider").by(ready),
		kinds(group, "GitCommitStatus", "TimedCommitStatus", "WebRequestCommitStatus").by(healthyUnless(ready, promoterGates)),
		kinds(group, "ArgoCDCommitStatus").by(healthyUnless(ready, promoterNeeds("applicationsSelected"))),
		kinds(group, "ChangeTransferPolicy").by(healthyUnless(ready, func(obj field) Result {
			return promoterTransfer(obj.get("status"))
		})),
		kinds(group, "PromotionStrategy").by(healthyUnless(ready, promoterNeeds("environments"), promoterEnvironments)),
	}
}

// promoterReady also takes a status of True or False that was written without quotes.
func promoterReady(obj field) Result {
	list := obj.at("status.conditions")
	all := readConditions(list.lenient())
	for i, item := range list.items() {
		status := item.get("status")
		if flag, isFlag := status.value.(bool); isFlag {
			status.value = map[bool]string{true: "True", false: "False"}[flag]
		}
		all[i].status = status.text()
	}
	return ByConditions{Degraded: isFalse("Ready"), Healthy: isTrue("Ready")}.judgeList(obj, all)
}

// promoterNeeds fails an object that was reconciled and found nothing to work on.
func promoterNeeds(list string) rule {
	return func(obj field) Result {
		if len(obj.get("status", list).items()) == 0 {
			return resultf(Degraded, "status.%s is empty", list)
		}
		return Result{}
	}
}

func promoterGates(obj field) (waiting Result) {
	for _, environment := range obj.at("status.environments").items() {
		switch branch := environment.get("branch").text(); environment.get("phase").text() {
		case "success":
		case "failure":
			return resultf(Degraded, "the check of %s failed", branch)
		default:
			waiting = resultf(Progressing, "the check of %s is pending", branch)
		}
	}
	return waiting
}

// promoterTransfer passes on once the commit proposed for an environment is the active one.
func promoterTransfer(environment field) Result {
	active, proposed := environment.at("active.dry.sha").text(), environment.at("proposed.dry.sha").text()
	switch {
	case active == "" || proposed == "":
		return resultf(Progressing, "waiting for the active and the proposed commit to be known")
	case active != proposed:
		return resultf(Progressing, "promoting from %.7s to %.7s", active, proposed)
	}
	return Result{}
}

func promoterEnvironments(obj field) Result {
	hydrated := map[string]bool{}
	for _, environment := range obj.at("status.environments").items() {
		if result := promoterTransfer(environment); result.Status != "" {
			result.Message = join(environment.get("branch").text(), result.Message)
			return result
		}
		// A commit that changes nothing in an environment shows only in the note.
		hydrated[cmp.Or(environment.at("proposed.note.drySha").text(), environment.at("proposed.dry.sha").text())] = true
	}
	if len(hydrated) > 1 {
		return resultf(Progressing, "the environments are not all hydrated from the same commit")
	}
	return Result{}
}
