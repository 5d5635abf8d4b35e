package framework_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/relapse/relapse/framework"
)

func ExampleSelect() {
	plans, err := framework.Select("etcd-nospace,manifest-backup@ha")
	if err != nil {
		log.Fatal(err)
	}
	for _, plan := range plans {
		fmt.Println(plan.ID())
	}
	// Output:
	// etcd-nospace
	// manifest-backup@ha
}

func ExampleRunner_RunAndExamine() {
	ctx := context.Background()
	plans, planErr := framework.Select("etcd-nospace")
	options, optionsErr := framework.OptionsFromEnv()
	if err := errors.Join(planErr, optionsErr); err != nil {
		log.Fatal(err)
	}
	runner := framework.NewRunner(options)
	result, err := runner.RunAndExamine(ctx, plans[0], func(ctx context.Context, cluster *framework.Cluster) error {
		_, err := cluster.Nodes[0].Exec(ctx, nil, "systemctl", "is-active", "kubelet")
		return err
	})
	if err := errors.Join(err, runner.Close(ctx)); err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Arms[1].Verdict == framework.Reproduced)
}
