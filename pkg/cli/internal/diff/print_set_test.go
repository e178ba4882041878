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
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/cli/internal/terminal"
	"github.com/templateoperator/template-operator/pkg/instanceset"
)

func TestWhatIsShownOfASetDoesNotGrowWithItsNamespaces(t *testing.T) {
	p := &SetProposal{
		Set:     &v2alpha1.TemplateInstanceSet{ObjectMeta: metav1.ObjectMeta{Namespace: "platform", Name: "base"}},
		Explain: func(err error) error { return err }, members: instanceset.Members{}, actions: map[string]instanceset.Action{},
	}
	var results []result
	for i := range 5000 {
		name := fmt.Sprintf("team-%04d", i)
		p.members[name] = &instanceset.Member{Namespace: &corev1.Namespace{}, Selected: true}
		if i%5 == 1 {
			p.members[name].Conflict = errors.New(name + " has a namesake")
			continue
		}
		p.actions[name] = instanceset.Create
		// No two are alike.
		made := effect{verb: "create", object: "ConfigMap " + name + "/a", summary: "ConfigMap a", digest: [32]byte{byte(i), byte(i >> 8)}}
		results = append(results, result{key: client.ObjectKey{Namespace: name, Name: "base"}, effects: []effect{made}, warnings: []string{fmt.Sprint(i)}})
	}
	results[len(results)-1].failure = "ApplyFailed: over quota"
	p.plan = instanceset.Parse(p.Set, nil, nil, nil).Plan(p.members, instanceset.PlanOptions{})

	out := &strings.Builder{}
	d := &Differ{Cluster: &Cluster{}, Out: terminal.New(out), Notes: terminal.New(out)}
	require.NoError(t, d.printSet(p, results))
	assert.Less(t, strings.Count(out.String(), "\n"), 70)
	assert.Less(t, out.Len(), 5000)
	for _, want := range []string{
		"It selects 5000 namespaces.", "4000 would join, with a new instance", "1000 would not join", "3994 would change in other ways",
		"only the first instance of each group", "=== TemplateInstance team-4999/base\nwould fail ApplyFailed: over quota",
	} {
		assert.Contains(t, out.String(), want)
	}
}
