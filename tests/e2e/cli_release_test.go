package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/templateoperator/template-operator/tests/framework"
)

// The user may list only Leases, so a release that gets past the Lease stops at its next step, and leaves the
// shared cluster alone. Package packaging tests the rest, and a real manager's Lease.
func TestReleaseWaitsForALeaseThatNobodyRenews(t *testing.T) {
	const (
		release = "release --operator-namespace=$NS --as=$NS-user"
		waiting = "Waiting for the Lease"
		refused = "holds the Lease $NS/template-operator"
		wentOn  = "looking for the operator's webhook configurations"
	)
	ns := framework.Parallel(t)
	ns.Permit(ns.Name, ns.Expand("$NS-user"), "list", "leases.coordination.k8s.io")
	ns.Apply("{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: template-operator}}")
	lease := ns.ObjectOf("coordination.k8s.io/v1", "Lease", "template-operator")
	hold := func(seconds int, renewed time.Time) {
		lease.Patch(fmt.Sprintf("spec: {holderIdentity: pod, leaseDurationSeconds: %d, renewTime: '%s'}", seconds, renewed.Format(metav1.RFC3339Micro)))
	}

	for _, c := range []struct {
		why       string
		meanwhile func()
		want      string
	}{
		{"a live manager renews it", func() { hold(60, time.Now()) }, refused},
		{"another manager takes it", func() { lease.Patch("spec: {holderIdentity: other}") }, refused},
		{"the manager gives it up", func() { lease.Patch("spec: {holderIdentity: ''}") }, wentOn},
		{"it expires", func() { lease.Patch("spec: {leaseDurationSeconds: 1}") }, wentOn},
	} {
		hold(60, time.Now().Add(-time.Second))
		command, stderr := ns.Command(release), &framework.Buffer{}
		command.Stderr = stderr
		require.NoError(t, command.Start())
		framework.Eventually(t, func() error {
			if !strings.Contains(stderr.String(), "the Lease") {
				return errors.New("release has not spoken of the Lease: " + stderr.String())
			}
			return nil
		})
		c.meanwhile()
		assert.EqualError(t, command.Wait(), "exit status 1", c.why)
		assert.Contains(t, stderr.String(), waiting, c.why)
		assert.Contains(t, stderr.String(), ns.Expand(c.want), c.why)
	}

	hold(60, time.Now())
	ns.CLI("", release+" --dry-run").Exits(1, "Warning:", refused, wentOn).Without(waiting)

	// The holder's clock is ahead, so only the time that passes here can end the wait.
	hold(1, time.Now().Add(24*time.Hour))
	ns.CLI("", release).Exits(1, waiting, wentOn)

	hold(1<<31-1, time.Now())
	ns.CLI("", release).Exits(1, refused, "delete the Lease").Without(waiting, wentOn)
}
