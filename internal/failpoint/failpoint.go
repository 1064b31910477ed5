// Package failpoint lets a test fail each step of a commit in turn. It imports nothing from this module.
package failpoint

import (
	"context"
	"fmt"
)

type key struct{}

// With returns a context in which each Step first asks hook, and fails with its error.
func With(ctx context.Context, hook func(step string) error) context.Context {
	return context.WithValue(ctx, key{}, hook)
}

// Step does one step, and names it in its error.
func Step(ctx context.Context, name string, do func() error) (err error) {
	if hook, ok := ctx.Value(key{}).(func(string) error); ok {
		err = hook(name)
	}
	if err == nil {
		err = do()
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}
