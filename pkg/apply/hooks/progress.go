package hooks

import (
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// annotationRun holds, on a hook's object, the run that made it and the hook's index in that run.
const annotationRun = inventory.Prefix + "hook-run"

// Helm's own annotations on a hook.
const (
	annotationEvents   = inventory.AnnotationHelmHook
	annotationPolicies = "helm.sh/hook-delete-policy"
)

var pod = schema.GroupKind{Kind: "Pod"}

// IsHook reports whether a live object was made as a hook.
func IsHook(live *object.Live) bool { return live.Annotations.Get(annotationRun) != "" }

// Progress is how far one run of a chart's hooks has got. Its owner stores it.
type Progress struct {
	// Inputs identifies the chart and values.
	Inputs string
	// Run counts the runs, so that one never takes the objects of an earlier one with equal inputs for its own.
	Run     int32
	Upgrade bool
	// Revision is Helm's. It is 0 in a run from before it was counted, when every render was an install.
	Revision int32
	// Retry is the last request for another try that was honoured.
	Retry string
	// Succeeded counts the hooks that are done, the pre hooks first.
	Succeeded int32
	// StartedAt and Failure concern the hook after those.
	StartedAt *metav1.Time
	Failure   string
	Complete  bool
}

// Next returns the run for new inputs. It is an install until one has got to its end.
func (p *Progress) Next(inputs, retry string) Progress {
	return Progress{Inputs: inputs, Run: p.Run + 1, Retry: retry, Upgrade: p.Installed(), Revision: p.RevisionOf(inputs)}
}

// Installed reports whether this run or an earlier one has got to its end.
func (p *Progress) Installed() bool { return p.Upgrade || p.Complete }

// RevisionOf returns the revision that a chart has with these inputs.
func (p *Progress) RevisionOf(inputs string) int32 {
	switch {
	case inputs == p.Inputs:
		return max(p.Revision, 1)
	case p.Installed():
		return max(p.Revision, 1) + 1
	}
	return 1
}

// mark returns the value of annotationRun for the hook with this index.
func (p *Progress) mark(index int32) string { return p.prefix() + strconv.Itoa(int(index)) }

func (p *Progress) prefix() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %d %t %s", p.Inputs, p.Run, p.Upgrade, p.Retry))
	return fmt.Sprintf("%x/", sum[:8])
}

// indexOf returns the index of live in this run, and false if another run made it.
func (p *Progress) indexOf(live *object.Live) (int32, bool) {
	if live == nil || !IsHook(live) {
		return 0, false
	}
	text, ours := strings.CutPrefix(live.Annotations.Get(annotationRun), p.prefix())
	index, err := strconv.ParseInt(text, 10, 32)
	return int32(index), ours && err == nil
}

// Awaits reports whether live is a Job or Pod whose end this run has yet to record.
func (p *Progress) Awaits(live *object.Live) bool {
	index, ours := p.indexOf(live)
	return ours && runs(live.ID) && index >= p.Succeeded && p.Failure == "" && !p.Complete
}

// Note records the end of an awaited hook. It needs no render, so it works whatever else is wrong.
func (p *Progress) Note(live *object.Live) {
	if !p.Awaits(live) {
		return
	}
	index, _ := p.indexOf(live)
	switch succeeded, cause := outcome(live); {
	case succeeded:
		p.Succeeded, p.StartedAt = index+1, nil
	case cause != "":
		p.Succeeded, p.Failure = index, cause
	}
}

// runs reports whether a hook of this kind has an end to wait for.
func runs(id object.ID) bool { return id.GroupKind() == object.Job || id.GroupKind() == pod }

// outcome returns neither success nor a cause of failure for a Job or Pod that is still running.
func outcome(live *object.Live) (succeeded bool, cause string) {
	u := live.Decode()
	phase, _, _ := unstructured.NestedString(u.Object, "status", "phase")
	switch {
	case phase == "Succeeded" || object.HasCondition(u, "Complete"):
		return true, ""
	case phase == "Failed":
		return false, "it failed"
	case object.HasCondition(u, "Failed"):
		return false, "it failed" + failureReason(u)
	case live.Terminating:
		return false, "it was deleted before it finished"
	}
	return false, ""
}

func failureReason(job *unstructured.Unstructured) string {
	conditions, _, _ := unstructured.NestedSlice(job.Object, "status", "conditions")
	for _, item := range conditions {
		condition, _ := item.(map[string]any)
		if reason, _ := condition["reason"].(string); condition["type"] == "Failed" && reason != "" {
			return " (" + reason + ")"
		}
	}
	return ""
}
