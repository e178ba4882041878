package offline

import (
	"errors"
	"fmt"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/cli/internal/input"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/spec"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// Validate reports what would make a v2alpha1 Template invalid, whatever its parameters are, and gives its warnings to warn.
func Validate(pool *render.Pool, file *input.Object, trust spec.Trust, warn func(string)) error {
	validation, err := validate(pool, file, spec.Validator{Trust: trust, ParseOnly: true})
	if validation.Warnings != nil {
		for _, warning := range messages.Split(validation.Warnings) {
			warn(file.ExplainAt(messages.PathOf(warning), warning).Error())
		}
	}
	switch {
	case err != nil || validation.Err == nil:
		return err
	case validation.Step == spec.StepDryRun:
		return file.ExplainAt(messages.PathOf(validation.Err), validation.Err)
	}
	return file.Explain(validation.Err)
}

// DryRun is for a Template that passes Validate. It reports a failure to render with the defaults, which makes
// the Template Invalid although its instances may render.
func DryRun(pool *render.Pool, file *input.Object) error {
	validation, err := validate(pool, file, spec.Validator{})
	if err != nil || validation.Err == nil {
		return err
	}
	return file.ExplainAt(messages.PathOf(validation.Err),
		fmt.Errorf("it would be Invalid, since it does not render with its defaults: %w", validation.Err))
}

// validate completes a validator for a command, which waits for each render and reads nothing but the file.
func validate(pool *render.Pool, file *input.Object, validator spec.Validator) (spec.Validation, error) {
	template := &v2alpha1.Template{}
	if err := file.Into(template); err != nil {
		return spec.Validation{}, err
	}
	validator.StatusFields, validator.FindKind = spec.OwnStatusFields, discovery.Offline(nil).Find
	validator.Render = func(request render.Request) (*render.Result, error) {
		return pool.Start(template.Namespace, request).Result()
	}
	return validator.Validate(template), nil
}

func (r *Renderer) validateTemplates() error {
	var errs []error
	for _, file := range r.where((*input.Object).IsV2alpha1Template) {
		written := *file
		if !r.hasNamespace[file] {
			// It may be meant for any namespace, so its sources are checked against the one that an instance names.
			written.Unstructured = file.DeepCopy()
			written.SetNamespace("")
		}
		errs = append(errs, Validate(r.Pool, &written, nil, r.Warn))
	}
	return errors.Join(errs...)
}
