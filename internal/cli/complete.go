package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"charter/api"
	"charter/client"
)

var completeYAMLFiles = cobra.FixedCompletions([]string{"yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt)

func completeFlag(cmd *cobra.Command, name string, complete cobra.CompletionFunc) {
	if err := cmd.RegisterFlagCompletionFunc(name, complete); err != nil {
		panic(err) // the flag is misspelled, or has a completion already
	}
}

func completeWords[Word ~string](words ...Word) cobra.CompletionFunc {
	choices := make([]string, len(words))
	for i, word := range words {
		choices[i] = string(word)
	}
	return cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)
}

// completeOnce is for a command with one argument.
func completeOnce(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, args, typed)
	}
}

// completeList is for a value whose items are set apart by commas.
func completeList(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		earlier := typed[:strings.LastIndex(typed, ",")+1]
		items, directive := complete(cmd, strings.Split(earlier, ","), typed[len(earlier):])
		choices := make([]string, len(items))
		for i, item := range items {
			choices[i] = earlier + item
		}
		return choices, directive
	}
}

// completeFromServer offers what list finds, less what has been given already. A key press must neither
// start a server nor hang on one, so without a prompt reply there is nothing to offer.
func completeFromServer(list func(context.Context, *client.Client) ([]string, error)) cobra.CompletionFunc {
	const directive = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		server, err := client.Local()
		if err != nil || away(cmd) { // nor log in to another machine
			return nil, directive
		}
		defer server.Close()
		ctx, cancel := context.WithTimeout(cmd.Context(), 3*time.Second)
		defer cancel()
		choices, _ := list(ctx, server)
		return slices.DeleteFunc(choices, func(choice string) bool {
			value, _, _ := strings.Cut(choice, "\t")
			return !strings.HasPrefix(value, typed) || slices.Contains(args, value)
		}), directive
	}
}

// completeJobs offers the recent jobs that are in one of states, or in any if none is given.
func completeJobs(states ...api.State) cobra.CompletionFunc {
	return completeFromServer(func(ctx context.Context, server *client.Client) ([]string, error) {
		page, err := server.List(ctx, api.ListQuery{})
		if err != nil {
			return nil, err
		}
		var choices []string
		for _, job := range page.Jobs {
			if len(states) == 0 || slices.Contains(states, job.State) {
				choices = append(choices, cobra.CompletionWithDesc(fmt.Sprint(job.ID), state(&job)+": "+clip(title(&job), 48)))
			}
		}
		return choices, nil
	})
}

var (
	completeHosts = completeFromHosts(func(list *api.HostList) (choices []string) {
		for _, host := range list.Hosts {
			if host.Rented == nil {
				choices = append(choices, cobra.CompletionWithDesc(host.Name, host.State))
			}
		}
		return choices
	})
	completePools = completeFromHosts(func(list *api.HostList) (choices []string) {
		for _, host := range list.Hosts {
			if host.Rented == nil {
				choices = append(choices, host.Pool)
			}
		}
		for _, cloud := range list.Clouds {
			choices = append(choices, cloud.Name)
		}
		return slices.Compact(choices) // hosts come pool by pool
	})
)

func completeFromHosts(choices func(*api.HostList) []string) cobra.CompletionFunc {
	return completeFromServer(func(ctx context.Context, server *client.Client) ([]string, error) {
		list, err := server.Hosts(ctx)
		if err != nil {
			return nil, err
		}
		return choices(list), nil
	})
}
