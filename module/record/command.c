// SPDX-License-Identifier: GPL-2.0
#include <linux/delay.h>
#include <linux/file.h>
#include <linux/kthread.h>
#include <linux/math64.h>
#include <linux/namei.h>
#include <linux/pid_namespace.h>
#include <linux/sched/signal.h>
#include <linux/umh.h>

#include "core/log.h"
#include "perf/private.h"
#include "record/command.h"
#include "record/command_output.h"
#include "record/command_setting.h"
#include "record/recording.h"

#define TIME_TO_DIE	(3 * HZ)

struct perfnet_command {
	struct perfnet_waker *waker;
	char *path;
	char *strings;
	char **argv;
	char **envp;			/* the tail of @argv's allocation */
	struct file *input;
	struct perfnet_output output[2];

	struct task_struct *waiter;	/* sits in call_usermodehelper_exec() */
	struct completion born;		/* @pid is set, or it never will be */
	struct completion go;		/* lets the new process exec, unless @cancelled */
	struct completion left;		/* the new process is leaving our code */
	struct completion over;		/* @status is set */
	bool cancelled;
	struct pid *pid;
	struct task_struct *task;	/* set with @pid; it keeps ->signal, which has the times */
	int status;

	/* An inherited dummy event: its copies name every descendant. */
	struct file *descendants;
};

/* Fails as exec would. Failing this early keeps the host from replacing its last file. */
static int perfnet_command_check_path(const char *name)
{
	struct path path;
	umode_t mode;
	int err = kern_path(name, LOOKUP_FOLLOW, &path);

	if (err)
		return err;
	mode = d_inode(path.dentry)->i_mode;
	path_put(&path);
	return S_ISREG(mode) && mode & 0111 ? 0 : -EACCES;
}

static char *perfnet_command_search_path(const char *name)
{
	const char *dir = PERFNET_SEARCH_PATH;

	if (strchr(name, '/'))
		return ERR_PTR(perfnet_command_check_path(name)) ?: kstrdup(name, GFP_KERNEL) ?:
		       ERR_PTR(-ENOMEM);

	while (*dir) {
		int len = strcspn(dir, ":");
		char *path = kasprintf(GFP_KERNEL, "%.*s/%s", len, dir, name);

		if (!path || !perfnet_command_check_path(path))
			return path ?: ERR_PTR(-ENOMEM);
		kfree(path);
		dir += len + !!dir[len];
	}
	return ERR_PTR(-ENOENT);
}

static int perfnet_command_copy_arguments(struct perfnet_command *command,
					  struct perfnet_request *req)
{
	struct perfnet_reader in = req->in;
	size_t count = 0, size, i;
	const char *environment;

	while (!req->in.failed && (!count || req->in.left)) {
		perfnet_get_text(&req->in);
		count++;
	}
	if (perfnet_request_parsed(req))
		return -EBADMSG;

	environment = perfnet_setting_environment(&size);
	command->strings = kvmalloc(in.left + size, GFP_KERNEL);
	command->argv = kvcalloc(count + PERFNET_NR_VARIABLES + 2, sizeof(char *), GFP_KERNEL);
	if (!command->strings || !command->argv)
		return -ENOMEM;

	/* The environment is copied too: an exec that hangs can outlive the module. */
	in.next = memcpy(command->strings, in.next, in.left);
	memcpy(command->strings + in.left, environment, size);
	in.left += size;
	for (i = 0; in.left; i++)
		command->argv[i + (i >= count)] = (char *)perfnet_get_text(&in);
	command->envp = command->argv + count + 1;
	return 0;
}

/* Runs in the new process. */
static int perfnet_command_before_exec(struct subprocess_info *info, struct cred *cred)
{
	struct perfnet_command *command = info->data;
	struct file *const stdio[] = {
		command->input, command->output[0].theirs, command->output[1].theirs,
	};
	int err = perfnet_setting_enter(stdio);

	if (err)
		return err;

	command->pid = get_task_pid(current, PIDTYPE_PID);
	command->task = get_task_struct(current);
	complete_all(&command->born);
	if (wait_for_completion_interruptible(&command->go))
		err = -EINTR;
	else if (command->cancelled)
		err = -ECANCELED;
	complete(&command->left);
	return err;
}

static int perfnet_command_wait(void *data)
{
	struct perfnet_command *command = data;
	struct subprocess_info *info;

	allow_kernel_signal(SIGKILL);
	info = call_usermodehelper_setup(command->path, command->argv, command->envp, GFP_KERNEL,
					 perfnet_command_before_exec, NULL, command);
	command->status = info ? call_usermodehelper_exec(info, UMH_WAIT_PROC | UMH_KILLABLE) :
				 -ENOMEM;
	complete_all(&command->over);
	complete_all(&command->born);
	perfnet_os_wake(command->waker, PERFNET_WAKEUP_STATE);
	return 0;
}

static int perfnet_command_start(struct perfnet_command *command)
{
	const struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = 1,
		.inherit = 1,
	};
	struct task_struct *task = kthread_create(perfnet_command_wait, command, "perfnet-wait");
	struct file *descendants;

	if (IS_ERR(task))
		return PTR_ERR(task);
	command->waiter = get_task_struct(task);
	wake_up_process(task);

	wait_for_completion(&command->born);
	if (!command->pid)
		return command->status < 0 ? command->status : -ENOEXEC;

	descendants = perfnet_os_perf_open(&attr, pid_nr(command->pid), -1, NULL, NULL);
	if (IS_ERR(descendants))
		return PTR_ERR(descendants);
	command->descendants = descendants;
	return 0;
}

static int perfnet_command_init(struct perfnet_command *command, struct perfnet_request *req)
{
	struct file *input;
	char *path;
	int err;

	err = perfnet_setting_check(req) ?: perfnet_command_copy_arguments(command, req);
	if (err)
		return err;

	path = perfnet_command_search_path(command->argv[0]);
	if (path == ERR_PTR(-ENOENT) && !strchr(command->argv[0], '/'))
		return perfnet_refuse(req, -ENOENT, "it is not in the target's %s",
				      PERFNET_SEARCH_PATH);
	if (path == ERR_PTR(-EACCES) && perfnet_setting_selinux_enforces())
		return perfnet_refuse(req, -EACCES,
				      "Permission denied, and SELinux is enforcing; if it is a program, start through ssh");
	if (IS_ERR(path))
		return PTR_ERR(path);
	command->path = path;

	input = perfnet_empty_input();
	if (IS_ERR(input))
		return PTR_ERR(input);
	command->input = input;

	return perfnet_output_init(&command->output[0], command->waker) ?:
	       perfnet_output_init(&command->output[1],
				   command->waker) ?: perfnet_command_start(command);
}

int perfnet_os_serve_spawn(struct perfnet_request *req)
{
	struct perfnet_command *command = req->rec->os->command;
	int err;

	if (!command) {
		command = kzalloc(sizeof(*command), GFP_KERNEL);
		if (!command)
			return -ENOMEM;

		command->waker = req->rec->waker;
		init_completion(&command->born);
		init_completion(&command->go);
		init_completion(&command->left);
		init_completion(&command->over);
		err = perfnet_command_init(command, req);
		if (err) {
			perfnet_command_free(command);
			return err;
		}
		req->rec->os->command = command;
	}
	perfnet_put_le64(&req->out, pid_nr(command->pid));
	perfnet_put_le64(&req->out, perfnet_setting_selinux_enforces() ? PERFNET_SPAWN_SELINUX : 0);
	return 0;
}

struct perfnet_command_signal {
	int number;
	pid_t command;		/* which has had the signal already */
};

/*
 * The signal goes by pid, since a task that is being forked has its event before
 * it has signal state. A signal that can be caught goes to each process once.
 */
static void perfnet_command_signal_task(struct task_struct *task, void *data)
{
	const struct perfnet_command_signal *signal = data;

	if (signal->number == SIGKILL || (task->tgid != signal->command && task->pid == task->tgid))
		kill_pid(find_pid_ns(task->tgid, &init_pid_ns), signal->number, 1);
}

/*
 * Signals the command and its descendants, and returns whether any is left. They are
 * found by their events, since a daemon leaves the command's process group.
 */
static bool perfnet_command_signal_all(struct perfnet_command *command, int number)
{
	struct perfnet_command_signal signal = { number, pid_nr(command->pid) };

	/* A set-uid program loses its events at exec, so the command is signalled by its pid. */
	kill_pid(command->pid, number, 1);
	if (number == SIGKILL)
		kill_pgrp(command->pid, number, 1);
	return perfnet_perf_visit_tasks(command->descendants, perfnet_command_signal_task,
					  &signal);
}

static int perfnet_command_missing(struct perfnet_request *req)
{
	return perfnet_refuse(req, -ESRCH, "the recording has no command");
}

int perfnet_os_serve_exec(struct perfnet_request *req)
{
	struct perfnet_command *command = req->rec->os->command;

	if (!command)
		return perfnet_command_missing(req);
	complete_all(&command->go);
	return 0;
}

int perfnet_os_serve_signal(struct perfnet_request *req)
{
	struct perfnet_command *command = req->rec->os->command;
	u64 signal = perfnet_get_le64(&req->in);

	if (!command)
		return perfnet_command_missing(req);
	if (signal != SIGINT && signal != SIGKILL && signal != SIGTERM)
		return perfnet_request_malformed(req);
	perfnet_command_signal_all(command, signal);
	return 0;
}

int perfnet_os_serve_output(struct perfnet_request *req)
{
	struct perfnet_command *command = req->rec->os->command;
	struct perfnet_position from;
	u32 index;

	if (!command)
		return perfnet_command_missing(req);

	perfnet_get(&req->in, &from, sizeof(from));
	index = le32_to_cpu(from.ring) - 1;
	if (index >= ARRAY_SIZE(command->output))
		return perfnet_request_malformed(req);
	return perfnet_output_read(&command->output[index], le64_to_cpu(from.pos), req);
}

/*
 * Once the process has been reaped, ->signal has the times of all its threads, and they no longer
 * change. As for wait4(2), the ticks only say how the exact time is to be split.
 */
int perfnet_os_serve_times(struct perfnet_request *req)
{
	struct perfnet_command *command = req->rec->os->command;
	const struct signal_struct *signal;
	u64 whole, ticks, system = 0;
	int shift;

	if (!command || !completion_done(&command->over))
		return perfnet_refuse(req, -ESRCH, "the recording has no command that has exited");

	signal = command->task->signal;
	whole = signal->sum_sched_runtime;
	ticks = signal->utime + signal->stime;
	shift = max(fls64(ticks) - 32, 0);
	if (signal->stime)
		system = mul_u64_u32_div(whole, signal->stime >> shift, ticks >> shift);
	perfnet_put_le64(&req->out, whole - system + signal->cutime);
	perfnet_put_le64(&req->out, system + signal->cstime);
	return 0;
}

void perfnet_command_state(struct perfnet_command *command, struct perfnet_state *state)
{
	int i;

	if (!command)
		return;

	/* The exit is looked at first, since after it all the output is in the pipes. */
	if (completion_done(&command->over)) {
		state->flags |= cpu_to_le32(PERFNET_STATE_EXITED);
		state->status = cpu_to_le32(command->status);
	}
	for (i = 0; i < ARRAY_SIZE(command->output); i++)
		state->output[i] = cpu_to_le64(perfnet_output_collect(&command->output[i]));
}

/* False if the command would not die, and may still be reading its arguments. */
static bool perfnet_command_kill(struct perfnet_command *command)
{
	unsigned long deadline = jiffies + TIME_TO_DIE;
	bool over;

	if (!completion_done(&command->go)) {
		command->cancelled = true;
		complete_all(&command->go);
		wait_for_completion(&command->over);
	}

	/* The signal is repeated, since a task may fork while it is being killed. */
	while (command->descendants && perfnet_command_signal_all(command, SIGKILL) &&
	       time_before(jiffies, deadline))
		msleep(20);

	/* A large process takes a while to exit, even once it has lost its events. */
	over = wait_for_completion_timeout(&command->over, TIME_TO_DIE);
	if (!over) {
		perfnet_log("the command, pid %d, does not end; leaving it", pid_nr(command->pid));
		send_sig(SIGKILL, command->waiter, 1);

		/* It may only have lacked a CPU, and still be in perfnet_command_before_exec(). */
		wait_for_completion(&command->left);
		synchronize_rcu_tasks();
	}
	kthread_stop(command->waiter);
	put_task_struct(command->waiter);
	return over;
}

void perfnet_command_free(struct perfnet_command *command)
{
	if (!command)
		return;

	if (!command->waiter || perfnet_command_kill(command)) {
		kfree(command->path);
		kvfree(command->strings);
		kvfree(command->argv);
	}
	put_pid(command->pid);
	if (command->task)
		put_task_struct(command->task);
	if (command->descendants)
		perfnet_os_perf_close(command->descendants);
	if (command->input)
		fput(command->input);
	perfnet_output_free(&command->output[0]);
	perfnet_output_free(&command->output[1]);
	kfree(command);
}
