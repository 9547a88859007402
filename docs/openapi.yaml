components:
  schemas:
    Answer:
      properties:
        accepted:
          type: boolean
        at_most:
          description: The cap on the cost of an accepted job, in dollars; 0 if nothing can be rented for it.
          format: double
          type: number
        cargo:
          $ref: "#/components/schemas/Cargo"
          description: Absent if the job's folder does not travel.
        done_by:
          description: The promise; absent for a best-effort job.
          format: date-time
          type: string
        expected:
          description: The finish if tasks take their estimates. A job on spot has it, and the cost, only along with a range.
          format: date-time
          type: string
        expected_cost:
          description: In all, in dollars.
          format: double
          type: number
        id:
          description: The job; absent in a quote.
          format: int64
          type: integer
        more_segments:
          description: How many the plan has besides.
          format: int64
          type: integer
        notes:
          description: What else to know of the plan, such as that a speed factor scales a time limit.
          items:
            type: string
          type: array
        offers:
          items:
            $ref: "#/components/schemas/Offer"
          type: array
        outside_cap:
          description: What a cloud may charge for besides.
          type: string
        owned:
          description: The whole plan on own hosts, summed up by pool.
          items:
            $ref: "#/components/schemas/Share"
          type: array
        plan:
          description: "What is booked for its waiting tasks, in order of start: the first 100 segments."
          items:
            $ref: "#/components/schemas/Segment"
          type: array
        pretended:
          description: "The money in this answer is that of a rehearsal: nobody is billed."
          type: boolean
        range:
          $ref: "#/components/schemas/Range"
          description: Of a job on spot, if it was asked for and there is history enough.
        reason:
          description: Why the request is refused.
          type: string
        rentals:
          description: The whole plan on rented machines, summed up by type.
          items:
            $ref: "#/components/schemas/Rental"
          type: array
        spot:
          $ref: "#/components/schemas/Spot"
          description: Absent unless the job uses spot machines.
      required:
        - accepted
      type: object
    Attempt:
      properties:
        attempt:
          description: From 1.
          format: int64
          type: integer
        began:
          format: date-time
          type: string
        cpu_seconds:
          format: double
          type: number
        detail:
          type: string
        ended:
          format: date-time
          type: string
        exit_code:
          description: "As a shell gives it: 128+N for signal N. -1 if unknown."
          format: int64
          type: integer
        hosts:
          description: By rank.
          items:
            type: string
          type: array
        killed:
          description: "If interrupted: it did not leave by itself, so its work since the last save is lost."
          type: boolean
        outcome:
          description: done, failed, out-of-time, out-of-memory, cancelled, interrupted, reclaimed or lost.
          type: string
        peak_memory_bytes:
          format: int64
          type: integer
        ran_seconds:
          description: "If interrupted: for how long it had run."
          format: double
          type: number
        saved:
          description: "If interrupted: it wrote to its checkpoint folder after the signal."
          type: boolean
        step:
          description: Its index in a graph.
          format: int64
          type: integer
        task:
          description: Its index in the array; 0 if the job is not one.
          format: int64
          type: integer
      required:
        - task
        - attempt
        - hosts
        - outcome
        - exit_code
        - cpu_seconds
        - peak_memory_bytes
      type: object
    AttemptPage:
      properties:
        attempts:
          items:
            $ref: "#/components/schemas/Attempt"
          type: array
        next_attempts:
          description: The cursor for more attempts; absent on the last page.
          type: string
      required:
        - attempts
      type: object
    Booking:
      properties:
        cut:
          description: How the task is made to leave, if it is not done by the end. It goes on in another piece.
          enum:
            - signal
            - kill
          type: string
        end:
          description: Absent if the tasks have no time limit.
          format: date-time
          type: string
        from_seconds:
          description: The running time that is counted on as done before.
          format: double
          type: number
        hosts:
          description: Absent until they are picked.
          items:
            type: string
          type: array
        job:
          format: int64
          type: integer
        name:
          type: string
        need:
          $ref: "#/components/schemas/Resources"
          description: On each node.
        nodes:
          description: Of each task.
          format: int64
          type: integer
        pauses:
          description: When the task is frozen, and holds no CPUs.
          items:
            $ref: "#/components/schemas/Window"
          type: array
        pool:
          type: string
        start:
          format: date-time
          type: string
        state:
          description: running; paused; booked, for a promise; or held, for a best-effort job.
          type: string
        tasks:
          description: "How many are done by its end: none if it is cut."
          format: int64
          type: integer
        width:
          description: How many of the tasks run side by side.
          format: int64
          type: integer
      required:
        - job
        - state
        - pool
        - nodes
        - tasks
        - width
        - need
        - start
      type: object
    Calendar:
      properties:
        bookings:
          items:
            $ref: "#/components/schemas/Booking"
          type: array
        truncated:
          description: There are more bookings than the limit.
          type: boolean
      required:
        - bookings
      type: object
    Cargo:
      properties:
        files:
          format: int64
          type: integer
        manifest:
          description: The SHA-256 of its manifest, which has been sent to /v1/cargo. A quote needs none.
          type: string
        size_bytes:
          format: int64
          type: integer
        taken:
          description: When the folder was read, by the submitter's clock.
          format: date-time
          type: string
      required:
        - size_bytes
        - files
      type: object
    Cloud:
      properties:
        driver:
          description: local for a rehearsal; absent if the pool can only be quoted.
          type: string
        max_machines:
          description: At one time.
          format: int64
          type: integer
        name:
          type: string
        spot_markets:
          description: One for each type in each zone.
          format: int64
          type: integer
        types:
          format: int64
          type: integer
      required:
        - name
        - types
        - max_machines
      type: object
    DrainRequest:
      additionalProperties: false
      properties:
        force:
          description: Even if it breaks a promise or cuts into a running task.
          type: boolean
        hosts:
          items:
            type: string
          type: array
        in:
          description: "For a drain: its tasks are to be gone that soon, and those that allow it are interrupted."
          examples:
            - 2m
          type: string
        reason:
          type: string
      required:
        - hosts
      type: object
    Error:
      properties:
        code:
          description: invalid, not_found, conflict, needs_cargo, leaving, unavailable or internal.
          type: string
        field:
          description: The field, parameter or header at fault, or body for the whole of it. A job's fields are named like the flags.
          type: string
        message:
          description: What is wrong, without the field's name.
          type: string
        shared:
          description: "With needs_cargo: folders that every host of the job sees, to which a link will do."
          items:
            type: string
          type: array
        status:
          description: The HTTP status.
          format: int64
          type: integer
      required:
        - status
        - code
        - message
      type: object
    ExtendRequest:
      additionalProperties: false
      properties:
        budget:
          description: The new cap, in all. It can only be raised.
          examples:
            - "60"
          type: string
        deadline:
          format: date-time
          type: string
        time:
          description: The new limit on each task's running time, in all.
          examples:
            - 2h
          type: string
      type: object
    FetchedRequest:
      additionalProperties: false
      properties:
        manifest:
          type: string
      required:
        - manifest
      type: object
    Host:
      properties:
        busy_gpus:
          description: The GPUs that others use outside charter, from 0.
          items:
            format: int64
            type: integer
          type: array
        exclusive:
          description: Tasks take the whole host.
          type: boolean
        maintenance:
          items:
            $ref: "#/components/schemas/Window"
          type: array
        name:
          type: string
        pool:
          type: string
        reason:
          description: Why it is not up, or the reason for maintenance to come.
          type: string
        rented:
          $ref: "#/components/schemas/Machine"
          description: Absent for an own host.
        size:
          $ref: "#/components/schemas/Resources"
        state:
          enum:
            - up
            - down
            - drained
            - maintenance
            - unfit
            - wished
            - booting
            - returned
          type: string
        tasks:
          description: How many run there.
          format: int64
          type: integer
        used:
          $ref: "#/components/schemas/Resources"
      required:
        - name
        - pool
        - state
        - size
        - used
        - tasks
      type: object
    HostList:
      properties:
        clouds:
          items:
            $ref: "#/components/schemas/Cloud"
          type: array
        hosts:
          items:
            $ref: "#/components/schemas/Host"
          type: array
      required:
        - hosts
      type: object
    Job:
      properties:
        after:
          items:
            format: int64
            type: integer
          type: array
        arch:
          type: string
        array:
          type: string
        budget:
          description: In dollars.
          format: double
          type: number
        burstable:
          type: boolean
        cargo:
          $ref: "#/components/schemas/Cargo"
          description: Absent if the folder does not travel.
        checkpoint_dir:
          type: string
        checkpoints:
          description: Whether plans count on them; absent unless interrupt is checkpoint.
          enum:
            - unproved
            - trusted
            - proved
          type: string
        command:
          description: "For display: a byte that is not UTF-8 is shown as \\xNN."
          items:
            type: string
          type: array
        cost:
          description: So far, in dollars. Owned hosts cost 0.
          format: double
          type: number
        deadline:
          format: date-time
          type: string
        dir:
          description: For display, like command.
          type: string
        done_by:
          description: The promise; absent for a best-effort job.
          format: date-time
          type: string
        estimate_seconds:
          format: double
          type: number
        finished:
          format: date-time
          type: string
        goal:
          description: Absent with no budget, as are arch and burstable.
          enum:
            - cheapest
            - soonest
          type: string
        grace_seconds:
          format: double
          type: number
        id:
          format: int64
          type: integer
        image:
          type: string
        interrupt:
          type: string
        kind:
          enum:
            - best-effort
            - immediate
            - reservation
            - deadline
          type: string
        max_price:
          description: Its own bid for a spot machine, in dollars an hour.
          format: double
          type: number
        name:
          type: string
        need:
          $ref: "#/components/schemas/Resources"
          description: On each node.
        nodes:
          format: int64
          type: integer
        notify:
          type: string
        output:
          description: For display, like command. A graph has those of all its steps.
          items:
            type: string
          type: array
        pool:
          type: string
        pretended:
          description: "Its money is that of a rehearsal: nobody is billed."
          type: boolean
        profile:
          type: string
        reason:
          description: Why it failed or was cancelled.
          type: string
        retries:
          format: int64
          type: integer
        risk:
          description: Why the promise may not be, or was not, kept.
          type: string
        setup:
          type: string
        signal:
          description: What asks for a checkpoint; absent unless interrupt is checkpoint.
          type: string
        start:
          description: Nothing runs before then.
          format: date-time
          type: string
        state:
          enum:
            - waiting
            - running
            - done
            - failed
            - cancelled
          type: string
        step_count:
          description: Absent unless the job is a graph.
          format: int64
          type: integer
        stopping:
          description: Cancelled, and waiting for its tasks to stop.
          type: boolean
        submitted:
          format: date-time
          type: string
        tasks:
          $ref: "#/components/schemas/TaskCounts"
        time_seconds:
          description: The limit on each task; absent if there is none.
          format: double
          type: number
      required:
        - id
        - state
        - cost
        - tasks
        - kind
        - submitted
        - dir
      type: object
    JobDetail:
      properties:
        after:
          items:
            format: int64
            type: integer
          type: array
        arch:
          type: string
        array:
          type: string
        attempts:
          items:
            $ref: "#/components/schemas/Attempt"
          type: array
        budget:
          description: In dollars.
          format: double
          type: number
        burstable:
          type: boolean
        cargo:
          $ref: "#/components/schemas/Cargo"
          description: Absent if the folder does not travel.
        checkpoint_dir:
          type: string
        checkpoints:
          description: Whether plans count on them; absent unless interrupt is checkpoint.
          enum:
            - unproved
            - trusted
            - proved
          type: string
        command:
          description: "For display: a byte that is not UTF-8 is shown as \\xNN."
          items:
            type: string
          type: array
        cost:
          description: So far, in dollars. Owned hosts cost 0.
          format: double
          type: number
        deadline:
          format: date-time
          type: string
        dir:
          description: For display, like command.
          type: string
        done_by:
          description: The promise; absent for a best-effort job.
          format: date-time
          type: string
        estimate_seconds:
          format: double
          type: number
        exit_code:
          description: "Of a finished job: 0 if it is done, else the code of the first task whose last attempt failed, or 1 if there is no such code."
          format: int64
          type: integer
        expected:
          description: The finish if tasks take their estimates. A job on spot has it, and the cost, only along with a range.
          format: date-time
          type: string
        expected_cost:
          description: In all, in dollars.
          format: double
          type: number
        finished:
          format: date-time
          type: string
        goal:
          description: Absent with no budget, as are arch and burstable.
          enum:
            - cheapest
            - soonest
          type: string
        grace_seconds:
          format: double
          type: number
        id:
          format: int64
          type: integer
        image:
          type: string
        interrupt:
          type: string
        kind:
          enum:
            - best-effort
            - immediate
            - reservation
            - deadline
          type: string
        max_price:
          description: Its own bid for a spot machine, in dollars an hour.
          format: double
          type: number
        more_segments:
          description: How many the plan has besides.
          format: int64
          type: integer
        name:
          type: string
        need:
          $ref: "#/components/schemas/Resources"
          description: On each node.
        needs_budget:
          description: "Of a job whose money does not cover the tasks that are left: the budget that would, in dollars."
          format: double
          type: number
        next_attempts:
          description: The cursor for more attempts; absent on the last page.
          type: string
        nodes:
          format: int64
          type: integer
        notes:
          description: What else to know of the plan, such as that a speed factor scales a time limit.
          items:
            type: string
          type: array
        notify:
          type: string
        output:
          description: For display, like command. A graph has those of all its steps.
          items:
            type: string
          type: array
        outside_cap:
          description: What a cloud may charge for besides.
          type: string
        owned:
          description: The whole plan on own hosts, summed up by pool.
          items:
            $ref: "#/components/schemas/Share"
          type: array
        plan:
          description: "What is booked for its waiting tasks, in order of start: the first 100 segments."
          items:
            $ref: "#/components/schemas/Segment"
          type: array
        pool:
          type: string
        pretended:
          description: "Its money is that of a rehearsal: nobody is billed."
          type: boolean
        profile:
          type: string
        range:
          $ref: "#/components/schemas/Range"
          description: Of a job on spot, if it was asked for and there is history enough.
        reason:
          description: Why it failed or was cancelled.
          type: string
        rentals:
          description: The whole plan on rented machines, summed up by type.
          items:
            $ref: "#/components/schemas/Rental"
          type: array
        retries:
          format: int64
          type: integer
        risk:
          description: Why the promise may not be, or was not, kept.
          type: string
        running:
          items:
            $ref: "#/components/schemas/RunningTask"
          type: array
        setup:
          type: string
        signal:
          description: What asks for a checkpoint; absent unless interrupt is checkpoint.
          type: string
        spot:
          $ref: "#/components/schemas/Spot"
          description: Absent unless the job uses spot machines.
        start:
          description: Nothing runs before then.
          format: date-time
          type: string
        state:
          enum:
            - waiting
            - running
            - done
            - failed
            - cancelled
          type: string
        step_count:
          description: Absent unless the job is a graph.
          format: int64
          type: integer
        steps:
          description: Absent unless the job is a graph.
          items:
            $ref: "#/components/schemas/Step"
          type: array
        stopping:
          description: Cancelled, and waiting for its tasks to stop.
          type: boolean
        submitted:
          format: date-time
          type: string
        tasks:
          $ref: "#/components/schemas/TaskCounts"
        time_seconds:
          description: The limit on each task; absent if there is none.
          format: double
          type: number
        transfers:
          description: Those in progress.
          items:
            $ref: "#/components/schemas/Transfer"
          type: array
        why:
          description: Why it waits.
          type: string
      required:
        - id
        - state
        - cost
        - tasks
        - kind
        - submitted
        - dir
        - attempts
      type: object
    JobPage:
      properties:
        jobs:
          items:
            $ref: "#/components/schemas/Job"
          type: array
        next:
          description: The cursor for more jobs; absent on the last page.
          type: string
      required:
        - jobs
      type: object
    JobRequest:
      additionalProperties: false
      properties:
        after:
          description: Jobs that must be done first.
          items:
            format: int64
            type: integer
          type: array
        arch:
          description: "Of the machines that may be rented: amd64 (the default), arm64 or any."
          type: string
        array:
          description: The tasks' indexes, and after % the most at once.
          examples:
            - 1-1000%8
          type: string
        at:
          description: Asks for a reservation that starts then.
          format: date-time
          type: string
        away:
          description: The submitter, and so dir, is on another machine than the server.
          type: boolean
        base64:
          description: Each string in command, dir, env, input, output, checkpoint_dir, setup and notify is base64, to carry bytes that are not UTF-8. The Go client does this when needed.
          type: boolean
        budget:
          description: The most that the job may cost, in dollars. Nothing is rented without it.
          examples:
            - "40.50"
          type: string
        burstable:
          description: Burstable machine types may be rented too.
          type: boolean
        cargo:
          $ref: "#/components/schemas/Cargo"
          description: The answer to a needs_cargo error. The Go client fills it in.
        checkpoint_dir:
          description: The path in dir that holds a task's checkpoint, to move it between hosts; all of dir by default.
          type: string
        command:
          description: The program and its arguments. No shell reads them.
          items:
            type: string
          type: array
        cpus:
          description: On each node; 1 by default.
          examples:
            - "0.5"
          type: string
        deadline:
          description: Asks for a promise to be done by then.
          format: date-time
          type: string
        dir:
          description: The absolute path of the folder to run in.
          type: string
        env:
          description: The whole environment, as NAME=VALUE. No reply contains it.
          items:
            type: string
          type: array
        estimate:
          description: How long a task is expected to take.
          type: string
        export:
          description: The names of the variables in env that go to other machines. No others do.
          items:
            type: string
          type: array
        folder_limit:
          description: The most of dir to send along, not counting input; 512M by default. The client reads this.
          examples:
            - 2G
          type: string
        goal:
          description: "What the budget is for: cheapest (the default) or soonest."
          type: string
        gpus:
          description: On each node, as [TYPE:]N.
          examples:
            - V100:1
          type: string
        grace:
          description: The time between the signal and KILL. The site sets the default.
          type: string
        image:
          description: The container image to run in.
          examples:
            - python:3.13
          type: string
        input:
          description: Paths or patterns in dir to send along even if git ignores them. The client reads this.
          items:
            type: string
          type: array
        interrupt:
          description: "What may be done to a running task: never (the default), pause, restart or checkpoint."
          type: string
        max_price:
          description: The bid for a spot machine, in dollars an hour; the pool's by default, and never above that.
          examples:
            - "0.35"
          type: string
        memory:
          description: On each node.
          examples:
            - 16G
          type: string
        name:
          type: string
        nodes:
          description: How many hosts each task takes at once; 1 by default.
          format: int64
          type: integer
        notify:
          description: A shell command for the server to run when the job is put at risk.
          type: string
        now:
          description: Asks to start at once, or as soon as other work has made way, or be refused.
          type: boolean
        output:
          description: Paths or patterns in dir to bring back from other machines.
          items:
            type: string
          type: array
        pool:
          description: Any pool by default.
          type: string
        profile:
          description: What a task leans on. A machine type's factor for that scales the time limit.
          examples:
            - cpu
          type: string
        range:
          description: If the job uses spot machines, has the answer say what to expect, by this method. That takes a moment.
          enum:
            - replay
            - bollinger
          type: string
        retries:
          description: How often a task that fails is run again.
          format: int64
          type: integer
        setup:
          description: A shell command to run once on each host, before the job's first task there.
          type: string
        signal:
          description: What asks a task for a checkpoint; TERM by default.
          examples:
            - USR1
          type: string
        start:
          description: Nothing runs before then.
          format: date-time
          type: string
        steps:
          description: Makes the job a graph. The fields that a step has are then left out of the job.
          items:
            $ref: "#/components/schemas/StepRequest"
          type: array
        time:
          description: The limit on each task's running time. A promise needs one.
          examples:
            - 1h30m
          type: string
        trust_checkpoint:
          description: Plan on the task's checkpoints before it has shown that it can make one.
          type: boolean
      required:
        - dir
      type: object
    JobSpend:
      properties:
        budget:
          description: In dollars.
          format: double
          type: number
        held:
          description: What machines that are not gone may yet cost as they are now funded, in dollars.
          format: double
          type: number
        job:
          format: int64
          type: integer
        machines:
          description: That were launched.
          format: int64
          type: integer
        name:
          type: string
        pretended:
          description: "It is of a rehearsal: nobody is billed."
          type: boolean
        spent:
          description: In dollars.
          format: double
          type: number
      required:
        - job
        - budget
        - machines
        - spent
        - held
      type: object
    LogFrame:
      properties:
        cursor:
          description: "With ended: resumes after this attempt and those that ended before it."
          type: string
        end:
          description: Nothing more follows.
          type: boolean
        ended:
          $ref: "#/components/schemas/Attempt"
          description: All of this attempt's output has been sent.
        error:
          $ref: "#/components/schemas/Error"
          description: "With end: why the rest cannot be sent."
        output:
          $ref: "#/components/schemas/LogOutput"
      type: object
    LogOutput:
      properties:
        attempt:
          format: int64
          type: integer
        data:
          contentEncoding: base64
          type: string
        offset:
          description: Of the first byte, in its log.
          format: int64
          type: integer
        rank:
          format: int64
          type: integer
        step:
          description: Its index in a graph.
          format: int64
          type: integer
        stream:
          enum:
            - stdout
            - stderr
          type: string
        task:
          format: int64
          type: integer
      required:
        - offset
        - data
        - task
        - attempt
        - rank
        - stream
      type: object
    LostRequest:
      additionalProperties: false
      properties:
        hosts:
          items:
            type: string
          type: array
      required:
        - hosts
      type: object
    Machine:
      properties:
        detail:
          type: string
        end:
          description: When it went or, until then, when its funding ends.
          format: date-time
          type: string
        ending:
          description: given-back, unfunded, no-boot, died, reclaimed, no-capacity or over-quota.
          type: string
        held:
          description: What machines that are not gone may yet cost as they are now funded, in dollars.
          format: double
          type: number
        hourly:
          description: Its price with its disk and address, in dollars. On spot, the mean so far, or its bid until that is known.
          format: double
          type: number
        job:
          format: int64
          type: integer
        launched:
          format: date-time
          type: string
        market:
          enum:
            - on-demand
            - spot
          type: string
        name:
          description: Its pool, a slash and a number.
          type: string
        pretended:
          description: "It is of a rehearsal: nobody is billed."
          type: boolean
        reclaim:
          description: When it is taken back, if that was announced.
          format: date-time
          type: string
        spent:
          description: In dollars.
          format: double
          type: number
        state:
          enum:
            - wished
            - booting
            - up
            - returned
            - gone
          type: string
        type:
          type: string
        zone:
          description: Of a spot machine.
          type: string
      required:
        - name
        - job
        - type
        - market
        - state
        - hourly
        - spent
        - held
      type: object
    MachineList:
      properties:
        machines:
          items:
            $ref: "#/components/schemas/Machine"
          type: array
      required:
        - machines
      type: object
    MaintenanceRequest:
      additionalProperties: false
      properties:
        end:
          format: date-time
          type: string
        force:
          description: Even if it breaks a promise or cuts into a running task.
          type: boolean
        hosts:
          items:
            type: string
          type: array
        in:
          description: "For a drain: its tasks are to be gone that soon, and those that allow it are interrupted."
          examples:
            - 2m
          type: string
        reason:
          type: string
        start:
          description: Now by default.
          format: date-time
          type: string
      required:
        - end
        - hosts
      type: object
    Market:
      properties:
        max_price:
          description: The job's bid, in dollars an hour.
          format: double
          type: number
        pool:
          type: string
        price:
          description: The latest, in dollars an hour.
          format: double
          type: number
        type:
          type: string
        zone:
          type: string
      required:
        - pool
        - type
        - zone
        - price
        - max_price
      type: object
    Offer:
      properties:
        fields:
          $ref: "#/components/schemas/OfferFields"
          description: The same change, as fields to overwrite in the request.
        flags:
          description: Arguments to add to the command line.
          items:
            type: string
          type: array
      required:
        - flags
        - fields
      type: object
    OfferFields:
      properties:
        array:
          type: string
        at:
          format: date-time
          type: string
        budget:
          type: string
        cpus:
          type: string
        deadline:
          format: date-time
          type: string
        gpus:
          type: string
        interrupt:
          type: string
        memory:
          type: string
        nodes:
          format: int64
          type: integer
        now:
          type: boolean
        trust_checkpoint:
          type: boolean
      type: object
    Outputs:
      properties:
        all_versions:
          description: A manifest that has the other versions too, as PATH.other1 and so on.
          type: string
        contested:
          description: "For display: paths that hosts have written differently. The manifest has the last."
          items:
            type: string
          type: array
        dir:
          contentEncoding: base64
          description: The job's folder, byte for byte.
          type: string
        fetched:
          description: The manifests that have been fetched, oldest first.
          items:
            type: string
          type: array
        files:
          format: int64
          type: integer
        inherited:
          description: The manifest of the earlier jobs' outputs that went along too.
          type: string
        kept_until:
          description: "Absent until the job has finished and all has been fetched: till then they are kept."
          format: date-time
          type: string
        manifest:
          description: What to ask /v1/cargo for; absent if the server has nothing.
          type: string
        sent:
          description: The manifest of the folder that went along, if the server still has it.
          type: string
        since:
          description: What has changed in that folder since then is newer than the job.
          format: date-time
          type: string
        size_bytes:
          format: int64
          type: integer
      required:
        - size_bytes
        - files
        - dir
        - since
      type: object
    PeriodSpend:
      properties:
        held:
          description: What machines that are not gone may yet cost as they are now funded, in dollars.
          format: double
          type: number
        pretended:
          description: "It is of a rehearsal: nobody is billed."
          type: boolean
        spent:
          description: In dollars.
          format: double
          type: number
        start:
          description: Absent before the first cut.
          format: date-time
          type: string
      required:
        - spent
        - held
      type: object
    Range:
      properties:
        earliest:
          format: date-time
          type: string
        latest:
          format: date-time
          type: string
        least_cost:
          description: In all, in dollars.
          format: double
          type: number
        method:
          enum:
            - replay
            - bollinger
          type: string
        most_cost:
          description: In all, in dollars.
          format: double
          type: number
      required:
        - method
        - earliest
        - latest
        - least_cost
        - most_cost
      type: object
    Rental:
      properties:
        cost:
          description: Of them all if every task takes its time limit, in dollars.
          format: double
          type: number
        end:
          description: Absent if the tasks have no time limit.
          format: date-time
          type: string
        hourly:
          description: The price of each with its disk and address, in dollars.
          format: double
          type: number
        machines:
          format: int64
          type: integer
        pool:
          type: string
        size:
          $ref: "#/components/schemas/Resources"
          description: Of each, for tasks.
        start:
          format: date-time
          type: string
        tasks:
          description: That have yet to start.
          format: int64
          type: integer
        type:
          type: string
        zone:
          description: Of spot machines, whose price and cost are given at the bid.
          type: string
      required:
        - type
        - machines
        - size
        - hourly
        - cost
        - pool
        - tasks
        - start
      type: object
    Resources:
      properties:
        cpus:
          format: double
          type: number
        gpu_type:
          type: string
        gpus:
          format: int64
          type: integer
        memory_bytes:
          format: int64
          type: integer
      required:
        - cpus
      type: object
    ResumeRequest:
      additionalProperties: false
      properties:
        hosts:
          items:
            type: string
          type: array
      required:
        - hosts
      type: object
    RunningTask:
      properties:
        attempt:
          description: From 1.
          format: int64
          type: integer
        began:
          description: Absent while it is being started.
          format: date-time
          type: string
        cut:
          description: How the task is made to leave, if it is not done by the end. It goes on in another piece.
          enum:
            - signal
            - kill
          type: string
        from_seconds:
          description: The running time that is counted on as done before.
          format: double
          type: number
        gpus:
          description: For each rank, which of its host's GPUs.
          items:
            items:
              format: int64
              type: integer
            type: array
          type: array
        hosts:
          description: By rank.
          items:
            type: string
          type: array
        pauses:
          description: When the task is frozen, and holds no CPUs.
          items:
            $ref: "#/components/schemas/Window"
          type: array
        state:
          description: A task is leaving once it has been told to make way.
          enum:
            - starting
            - running
            - paused
            - leaving
          type: string
        step:
          description: Its index in a graph.
          format: int64
          type: integer
        task:
          description: Its index in the array; 0 if the job is not one.
          format: int64
          type: integer
      required:
        - task
        - attempt
        - hosts
        - state
      type: object
    Segment:
      properties:
        cut:
          description: How the task is made to leave, if it is not done by the end. It goes on in another piece.
          enum:
            - signal
            - kill
          type: string
        end:
          description: Absent if the tasks have no time limit.
          format: date-time
          type: string
        from_seconds:
          description: The running time that is counted on as done before.
          format: double
          type: number
        nodes:
          description: Of each task.
          format: int64
          type: integer
        pauses:
          description: When the task is frozen, and holds no CPUs.
          items:
            $ref: "#/components/schemas/Window"
          type: array
        pool:
          type: string
        rounds:
          description: How many run one after another.
          format: int64
          type: integer
        start:
          format: date-time
          type: string
        step:
          description: Its index in a graph.
          format: int64
          type: integer
        type:
          description: Of a rented machine.
          type: string
        width:
          description: How many tasks run side by side.
          format: int64
          type: integer
      required:
        - pool
        - start
        - nodes
        - width
        - rounds
      type: object
    Share:
      properties:
        end:
          description: Absent if the tasks have no time limit.
          format: date-time
          type: string
        pool:
          type: string
        start:
          format: date-time
          type: string
        tasks:
          description: That have yet to start.
          format: int64
          type: integer
      required:
        - pool
        - tasks
        - start
      type: object
    Spend:
      properties:
        jobs:
          description: By id.
          items:
            $ref: "#/components/schemas/JobSpend"
          type: array
        periods:
          description: Those that have any money, in order. What is held counts in the present one.
          items:
            $ref: "#/components/schemas/PeriodSpend"
          type: array
        since:
          description: The first launch.
          format: date-time
          type: string
      required:
        - jobs
        - periods
      type: object
    Spot:
      properties:
        alone:
          description: It has nothing to fall back on, and so no promise.
          type: boolean
        markets:
          description: Where it may rent.
          items:
            $ref: "#/components/schemas/Market"
          type: array
        on_demand:
          description: It holds on-demand machines just now.
          type: boolean
        on_demand_from:
          description: About when it must go on demand to keep its promise, unless it has saved more work by then.
          format: date-time
          type: string
      required:
        - markets
      type: object
    Status:
      properties:
        fault:
          description: Why the server cannot store changes just now.
          type: string
        finished:
          description: Jobs.
          format: int64
          type: integer
        home:
          description: The state folder.
          type: string
        hosts:
          format: int64
          type: integer
        machines:
          description: Rented ones that are not gone.
          format: int64
          type: integer
        overrides:
          description: How often a policy was overruled to keep a promise.
          format: int64
          type: integer
        pid:
          format: int64
          type: integer
        running:
          description: Jobs.
          format: int64
          type: integer
        site:
          description: The site file; absent if the server's machine is the only host.
          type: string
        site_changed:
          description: A server started now would read another site file, catalog or speed table than this one did.
          type: boolean
        started:
          format: date-time
          type: string
        version:
          type: string
        waiting:
          description: Jobs.
          format: int64
          type: integer
      required:
        - version
        - pid
        - started
        - home
        - site_changed
        - hosts
        - machines
        - waiting
        - running
        - finished
        - overrides
      type: object
    Step:
      properties:
        after:
          items:
            type: string
          type: array
        array:
          type: string
        checkpoint_dir:
          type: string
        checkpoints:
          description: Whether plans count on them; absent unless interrupt is checkpoint.
          enum:
            - unproved
            - trusted
            - proved
          type: string
        command:
          description: "For display: a byte that is not UTF-8 is shown as \\xNN."
          items:
            type: string
          type: array
        estimate_seconds:
          format: double
          type: number
        grace_seconds:
          format: double
          type: number
        image:
          type: string
        interrupt:
          type: string
        name:
          type: string
        need:
          $ref: "#/components/schemas/Resources"
          description: On each node.
        nodes:
          format: int64
          type: integer
        output:
          description: For display, like command. A graph has those of all its steps.
          items:
            type: string
          type: array
        pool:
          type: string
        profile:
          type: string
        retries:
          format: int64
          type: integer
        setup:
          type: string
        signal:
          description: What asks for a checkpoint; absent unless interrupt is checkpoint.
          type: string
        tasks:
          $ref: "#/components/schemas/TaskCounts"
        time_seconds:
          description: The limit on each task; absent if there is none.
          format: double
          type: number
      required:
        - name
        - tasks
      type: object
    StepRequest:
      additionalProperties: false
      properties:
        after:
          description: The names of earlier steps that must be done first.
          items:
            type: string
          type: array
        array:
          type: string
        checkpoint_dir:
          type: string
        command:
          items:
            type: string
          type: array
        cpus:
          type: string
        estimate:
          type: string
        gpus:
          type: string
        grace:
          type: string
        image:
          type: string
        interrupt:
          type: string
        memory:
          type: string
        name:
          type: string
        nodes:
          format: int64
          type: integer
        output:
          items:
            type: string
          type: array
        pool:
          type: string
        profile:
          type: string
        retries:
          format: int64
          type: integer
        setup:
          type: string
        signal:
          type: string
        time:
          type: string
        trust_checkpoint:
          type: boolean
      required:
        - name
        - command
      type: object
    TaskCounts:
      properties:
        cancelled:
          format: int64
          type: integer
        done:
          format: int64
          type: integer
        failed:
          format: int64
          type: integer
        running:
          format: int64
          type: integer
        total:
          format: int64
          type: integer
        waiting:
          format: int64
          type: integer
      required:
        - total
        - waiting
        - running
        - done
        - failed
        - cancelled
      type: object
    Transfer:
      properties:
        done_bytes:
          format: int64
          type: integer
        host:
          type: string
        total_bytes:
          format: int64
          type: integer
        what:
          description: cargo, setup, outputs or checkpoint.
          type: string
      required:
        - host
        - what
        - done_bytes
        - total_bytes
      type: object
    Window:
      properties:
        end:
          format: date-time
          type: string
        start:
          format: date-time
          type: string
      required:
        - start
        - end
      type: object
info:
  description: Served on the Unix socket server.sock in the state folder.
  title: charter
  version: "1"
openapi: 3.1.0
paths:
  /v1/calendar:
    get:
      operationId: calendar
      parameters:
        - description: Now by default.
          explode: false
          in: query
          name: from
          schema:
            description: Now by default.
            format: date-time
            type: string
        - description: No end by default.
          explode: false
          in: query
          name: to
          schema:
            description: No end by default.
            format: date-time
            type: string
        - explode: false
          in: query
          name: limit
          schema:
            default: 1000
            format: int64
            maximum: 100000
            minimum: 1
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Calendar"
          description: OK
        default:
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
          description: Error
      summary: List who has what, and when
  /v1/cargo:
    get:
      operationId: cargo
      parameters:
        - in: header
          name: Upgrade
          required: true
          schema:
            enum:
              - charter-cargo
            type: string
      responses:
        "101":
          description: Switching Protocols
        default:
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
          description: Error
      summary: Switch to the protocol that carries folders and outputs
  /v1/frontiers:
    post:
      operationId: frontier
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/JobRequest"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Answer"
          description: OK
        default:
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
          description: Error
      summary: Ask for offers that trade time for money, and book nothing
  /v1/hosts:
    get:
      operationId: hosts
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/HostList"
          description: OK
        default:
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
          description: Error
      summary: List the hosts, and the rented machines that are not gone
  /v1/hosts/drain:
    post:
      operationId: drain
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/DrainRequest"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Answer"
          description: OK
        default:
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
          description: Error
      summary: Start nothing new on some hosts
  /v1/hosts/lost:
    post:
      operationId: lost
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/LostRequest"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Answer"
          description: OK
        default:
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
          description: Error
      summary: Confirm that nothing runs on some hosts which cannot be reached
  /v1/hosts/maintenance:
    post:
      operationId: maintenance
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/MaintenanceRequest"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Answer"
          description: OK
        default:
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
          description: Error
      summary: Keep some hosts free for a while
  /v1/hosts/resume:
    post:
      operationId: resume
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/ResumeRequest"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Answer"
          description: OK
        default:
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
          description: Error
      summary: End the drain of some hosts, and drop their maintenance
  /v1/jobs:
    get:
      operationId: list
      parameters:
        - explode: false
          in: query
          name: state
          schema:
            items:
              enum:
                - waiting
                - running
                - done
                - failed
                - cancelled
              type: string
            type: array
        - explode: false
          in: query
          name: name
          schema:
            type: string
        - description: Every finished job too.
          explode: false
          in: query
          name: all
          schema:
            description: Every finished job too.
            type: boolean
        - description: The most jobs in a page.
          explode: false
          in: query
          name: limit
          schema:
            default: 500
            description: The most jobs in a page.
            format: int64
            maximum: 5000
            minimum: 1
            type: integer
        - description: The next of the page before.
          explode: false
          in: query
          name: cursor
          schema:
            description: The next of the page before.
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/JobPage"
          description: OK
        default:
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
          description: Error
      summary: "List jobs, newest first: by default the unfinished and the 20 that finished last"
    post:
      operationId: submit
      parameters:
        - description: However often a request is sent with one key, it makes one job.
          in: header
          name: Idempotency-Key
          schema:
            description: However often a request is sent with one key, it makes one job.
            maxLength: 200
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/JobRequest"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Answer"
          description: OK
        default:
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
          description: Error
      summary: Submit a job
  /v1/jobs/{id}:
    get:
      operationId: get
      parameters:
        - in: path
          name: id
          required: true
          schema:
            format: int64
            type: integer
        - description: If the job uses spot machines, says what to expect, by this method. That takes a moment.
          explode: false
          in: query
          name: range
          schema:
            description: If the job uses spot machines, says what to expect, by this method. That takes a moment.
            enum:
              - replay
              - bollinger
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/JobDetail"
          description: OK
        default:
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
          description: Error
      summary: Get a job, with why it waits and its first attempts
  /v1/jobs/{id}/attempts:
    get:
      operationId: attempts
      parameters:
        - in: path
          name: id
          required: true
          schema:
            format: int64
            type: integer
        - description: Only those of this task.
          explode: false
          in: query
          name: task
          schema:
            description: Only those of this task.
            format: int64
            type: integer
        - explode: false
          in: query
          name: limit
          schema:
            default: 1000
            format: int64
            maximum: 10000
            minimum: 1
            type: integer
        - description: The next_attempts of the page before.
          explode: false
          in: query
          name: cursor
          schema:
            description: The next_attempts of the page before.
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/AttemptPage"
          description: OK
        default:
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
          description: Error
      summary: List a job's attempts that have ended
  /v1/jobs/{id}/cancel:
    post:
      operationId: cancel
      parameters:
        - in: path
          name: id
          required: true
          schema:
            format: int64
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Job"
          description: OK
        default:
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
          description: Error
      summary: Order a job to stop
  /v1/jobs/{id}/checkpoints:
    get:
      operationId: checkpoints
      parameters:
        - in: path
          name: id
          required: true
          schema:
            format: int64
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Outputs"
          description: OK
        default:
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
          description: Error
      summary: Describe the checkpoints that have come back, as a folder to fetch
  /v1/jobs/{id}/extend:
    post:
      operationId: extend
      parameters:
        - in: path
          name: id
          required: true
          schema:
            format: int64
            type: integer
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/ExtendRequest"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Answer"
          description: OK
        default:
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
          description: Error
      summary: Ask for a new time limit, deadline or budget
  /v1/jobs/{id}/fetched:
    post:
      operationId: fetched
      parameters:
        - in: path
          name: id
          required: true
          schema:
            format: int64
            type: integer
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/FetchedRequest"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Outputs"
          description: OK
        default:
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
          description: Error
      summary: Say that a job's outputs are in place
  /v1/jobs/{id}/logs:
    get:
      operationId: logs
      parameters:
        - in: path
          name: id
          required: true
          schema:
            format: int64
            type: integer
        - description: Only the step of a graph with this name.
          explode: false
          in: query
          name: step
          schema:
            description: Only the step of a graph with this name.
            type: string
        - description: Only this task of an array.
          explode: false
          in: query
          name: task
          schema:
            description: Only this task of an array.
            format: int64
            type: integer
        - description: Only this attempt at each task.
          explode: false
          in: query
          name: attempt
          schema:
            description: Only this attempt at each task.
            format: int64
            minimum: 1
            type: integer
        - description: Only this one of each task's nodes, from 0.
          explode: false
          in: query
          name: rank
          schema:
            description: Only this one of each task's nodes, from 0.
            format: int64
            type: integer
        - description: Both by default.
          explode: false
          in: query
          name: stream
          schema:
            description: Both by default.
            enum:
              - stdout
              - stderr
            type: string
        - description: Go on until the job has finished.
          explode: false
          in: query
          name: follow
          schema:
            description: Go on until the job has finished.
            type: boolean
        - description: "To resume: the last cursor that came."
          explode: false
          in: query
          name: cursor
          schema:
            description: "To resume: the last cursor that came."
            type: string
        - description: "To resume: STEP:TASK:ATTEMPT:RANK:OFFSET:STREAM for each log that has begun and whose attempt has not ended."
          explode: false
          in: query
          name: from
          schema:
            description: "To resume: STEP:TASK:ATTEMPT:RANK:OFFSET:STREAM for each log that has begun and whose attempt has not ended."
            items:
              type: string
            type: array
      responses:
        "200":
          content:
            application/x-ndjson:
              schema:
                $ref: "#/components/schemas/LogFrame"
          description: OK
        default:
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
          description: Error
      summary: Stream a job's output, one frame a line
  /v1/jobs/{id}/outputs:
    delete:
      operationId: discard
      parameters:
        - in: path
          name: id
          required: true
          schema:
            format: int64
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Outputs"
          description: OK
        default:
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
          description: Error
      summary: Drop a finished job's outputs and checkpoints from the server
    get:
      operationId: outputs
      parameters:
        - in: path
          name: id
          required: true
          schema:
            format: int64
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Outputs"
          description: OK
        default:
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
          description: Error
      summary: Describe what has come back from a job's hosts
  /v1/jobs/{id}/wait:
    get:
      operationId: wait
      parameters:
        - in: path
          name: id
          required: true
          schema:
            format: int64
            type: integer
        - explode: false
          in: query
          name: timeout
          schema:
            default: 10m
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/JobDetail"
          description: OK
        default:
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
          description: Error
      summary: Get a job once it has finished, or the timeout has passed
  /v1/machines:
    get:
      operationId: machines
      parameters:
        - description: Only this job's.
          explode: false
          in: query
          name: job
          schema:
            description: Only this job's.
            format: int64
            minimum: 1
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/MachineList"
          description: OK
        default:
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
          description: Error
      summary: List every machine that was asked for, with its bill
  /v1/quotes:
    post:
      operationId: quote
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/JobRequest"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Answer"
          description: OK
        default:
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
          description: Error
      summary: Ask what a submit would answer, and book nothing
  /v1/spend:
    get:
      operationId: spend
      parameters:
        - description: Only this job's.
          explode: false
          in: query
          name: job
          schema:
            description: Only this job's.
            format: int64
            minimum: 1
            type: integer
        - description: Moments in order, at which to split the money into periods, such as the starts of months.
          explode: false
          in: query
          name: cuts
          schema:
            description: Moments in order, at which to split the money into periods, such as the starts of months.
            items:
              type: string
            type: array
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Spend"
          description: OK
        default:
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
          description: Error
      summary: Sum up the money that is spent and held, by job and by period
  /v1/status:
    get:
      operationId: status
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Status"
          description: OK
        default:
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
          description: Error
      summary: Describe the server
  /v1/stop:
    post:
      operationId: stop
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Status"
          description: OK
        default:
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
          description: Error
      summary: End the server, and reply once it has gone; tasks run on
