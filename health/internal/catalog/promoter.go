package catalog

import (
	"cmp"

	"github.com/syncline-io/syncline/health/internal/check"
)

func gitOpsPromoter() []entry {
	ready := check.First(check.Staleness, promoterReady)
	return []entry{
		// A CommitStatus is Healthy once it is published, whichever phase it reports for the commit.
		kinds("ClusterScmProvider", "CommitStatus", "GitRepository", "PullRequest", "ScmProvider").by(ready),
		kinds("GitCommitStatus", "TimedCommitStatus", "WebRequestCommitStatus").by(healthyUnless(ready, promoterGates)),
		kinds("ArgoCDCommitStatus").by(healthyUnless(ready, promoterNeeds("applicationsSelected"))),
		kinds("ChangeTransferPolicy").by(healthyUnless(ready, func(obj check.Field) check.Result {
			return promoterTransfer(obj.Get("status"))
		})),
		kinds("PromotionStrategy").by(healthyUnless(ready, promoterNeeds("environments"), promoterEnvironments)),
	}
}

// promoterReady judges by the Ready condition. It also accepts a status of True or False that YAML has read as a
// boolean.
func promoterReady(obj check.Field) check.Result {
	list := obj.At("status.conditions")
	all := check.ReadConditions(list.Lenient())
	for i, item := range list.Items() {
		status := item.Get("status")
		if flag, isFlag := status.Value.(bool); isFlag {
			status.Value = map[bool]string{true: "True", false: "False"}[flag]
		}
		all[i].Status = status.Text()
	}
	return check.ByConditions{Degraded: isFalse("Ready"), Healthy: isTrue("Ready")}.JudgeList(obj, all)
}

// promoterNeeds gives Degraded if a list in the status is empty: the controller has found nothing to work on.
func promoterNeeds(list string) check.Rule {
	return func(obj check.Field) check.Result {
		if len(obj.Get("status", list).Items()) == 0 {
			return check.Resultf(check.Degraded, "status.%s is empty", list)
		}
		return check.Result{}
	}
}

func promoterGates(obj check.Field) (waiting check.Result) {
	for _, environment := range obj.At("status.environments").Items() {
		switch branch := environment.Get("branch").Text(); environment.Get("phase").Text() {
		case "success":
		case "failure":
			return check.Resultf(check.Degraded, "the check of %s failed", branch)
		default:
			waiting = check.Resultf(check.Progressing, "the check of %s is pending", branch)
		}
	}
	return waiting
}

// promoterTransfer gives Progressing until the commit proposed for an environment is the active one, and then passes
// on.
func promoterTransfer(environment check.Field) check.Result {
	active, proposed := environment.At("active.dry.sha").Text(), environment.At("proposed.dry.sha").Text()
	switch {
	case active == "" || proposed == "":
		return check.Resultf(check.Progressing, "waiting for the active and the proposed commit to be known")
	case active != proposed:
		return check.Resultf(check.Progressing, "promoting from %.7s to %.7s", active, proposed)
	}
	return check.Result{}
}

func promoterEnvironments(obj check.Field) check.Result {
	hydrated := map[string]bool{}
	for _, environment := range obj.At("status.environments").Items() {
		if result := promoterTransfer(environment); result.Status != "" {
			result.Message = check.Join(environment.Get("branch").Text(), result.Message)
			return result
		}
		// If a commit changes nothing in an environment, only proposed.note has its SHA.
		hydrated[cmp.Or(environment.At("proposed.note.drySha").Text(), environment.At("proposed.dry.sha").Text())] = true
	}
	if len(hydrated) > 1 {
		return check.Resultf(check.Progressing, "the environments are not all hydrated from the same commit")
	}
	return check.Result{}
}
