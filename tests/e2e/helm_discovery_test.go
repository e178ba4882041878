package e2e

import (
	"errors"
	"strings"
	"testing"

	"github.com/templateoperator/template-operator/tests/framework"
)

func TestFailingDiscoveryPrunesNothing(t *testing.T) {
	framework.Isolated(t, func(ns *framework.Namespace) {
		ns.InstallWidgets()
		ns.PublishChart(framework.Revert, ns.ServedChart(framework.ChartFiles{"templates/web.yaml": framework.ConfigMaps("web") +
			`{{ if .Capabilities.APIVersions.Has "$NS.example.com/v1/Widget" }}` + "\n" + framework.ConfigMaps("monitor") + "{{ end }}"}))
		app := ns.Instantiate("app", "")
		app.Ready()
		monitor := ns.ConfigMap("monitor")
		monitor.Await(".data.key", "rendered")

		// The group is handed to an aggregated server that does not exist.
		service := ns.Expand("v1." + framework.WidgetGroup)
		ns.Kubectl("label", "apiservice", service, "kube-aggregator.kubernetes.io/automanaged-")
		ns.Kubectl("patch", "apiservice", service, "--type=merge", "-p",
			`{"spec":{"service":{"namespace":"default","name":"absent"},"insecureSkipTLSVerify":true}}`)
		framework.Eventually(ns.T, func() error {
			if !strings.Contains(ns.Kubectl("get", "apiservice", service), "ServiceNotFound") {
				return errors.New("the group still answers")
			}
			return nil
		})
		// A kind that is not served has the manager ask the server again.
		probe := ns.Sibling("probe")
		probe.Publish(framework.Revert, "apiVersion: $NS.example.com/v1\nkind: Gadget\nmetadata: {name: probe}")
		probe.Apply(framework.Manifest("TemplateInstance", "name: probe", "spec: {templateRef: {name: app}}"))
		probe.Instance("probe").Reaches("Applied=False/ApplyFailed", "its API is unavailable")

		for _, restart := range []bool{false, true} {
			if restart {
				ns.CrashManager()
				ns.StartManager()
			}
			ns.ConfigMap("web").Patch("data: {key: drifted}")
			ns.ConfigMap("web").Await(".data.key", "rendered")
			ns.Settle()
			monitor.AssertAlive()
		}
	})
}
