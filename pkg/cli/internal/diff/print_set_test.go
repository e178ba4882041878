package diff

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/cli/internal/terminal"
	"github.com/templateoperator/template-operator/pkg/instanceset"
)

func TestWhatIsShownOfASetDoesNotGrowWithItsNamespaces(t *testing.T) {
	p := &SetProposal{
		Set:     &v2alpha1.TemplateInstanceSet{ObjectMeta: metav1.ObjectMeta{Namespace: "platform", Name: "base"}},
		Explain: func(error) []string { return nil }, members: instanceset.Members{}, actions: map[string]instanceset.Action{},
	}
	var results []*Instance
	for i := range 5000 {
		name := fmt.Sprintf("team-%04d", i)
		p.members[name] = &instanceset.Member{Namespace: &corev1.Namespace{}, Selected: true}
		if i%5 == 1 {
			p.members[name].Conflict = errors.New(name + " has a namesake")
			continue
		}
		p.actions[name] = instanceset.Create
		// No two are alike.
		made := Effect{Action: Create, object: "ConfigMap " + name + "/a", summary: "ConfigMap a", digest: [32]byte{byte(i), byte(i >> 8)}}
		results = append(results, &Instance{Name: Name{Namespace: name, Name: "base"}, Outcome: Changed, Objects: []Effect{made}, Warnings: []string{fmt.Sprint(i)}})
	}
	last := results[len(results)-1]
	last.Outcome, last.Failure = Failed, newFailure("ApplyFailed", "over quota")
	p.plan = instanceset.Parse(p.Set, nil, nil, nil).Plan(p.members, instanceset.PlanOptions{})

	out := &strings.Builder{}
	set, err := (&Differ{Cluster: &Cluster{}}).summariseSet(p, results)
	require.NoError(t, err)
	Printer{Out: terminal.New(out), Notes: terminal.New(out)}.printSet(set)
	assert.Less(t, strings.Count(out.String(), "\n"), 70)
	assert.Less(t, out.Len(), 5000)
	for _, want := range []string{
		"It selects 5000 namespaces.", "4000 would join, with a new instance", "1000 would not join", "3994 would change in other ways",
		"only the first instance of each group", "=== TemplateInstance team-4999/base\nwould fail ApplyFailed: over quota",
	} {
		assert.Contains(t, out.String(), want)
	}
}
