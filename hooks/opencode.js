// Written by `git apply-tagged install`. It does nothing in a clone that is not set up.
import { spawn } from "node:child_process"

const [PROGRAM, ...ARGUMENTS] = @COMMAND@
const WATCHED = /^(bash|edit|write|apply_patch|read|grep|apply-tagged_.*)$/

export const ApplyTagged = async ({ directory, client }) => {
  const run = (payload) =>
    new Promise((resolve) => {
      const failed = (error) => resolve({ fault: `git apply-tagged did not run: ${error}` })
      const hook = spawn(PROGRAM, ARGUMENTS, { cwd: directory })
      let output = ""
      let errors = ""
      hook.stdout.on("data", (data) => (output += data))
      hook.stderr.on("data", (data) => (errors += data))
      hook.on("error", failed)
      hook.on("close", () => {
        try {
          output || !errors ? resolve(JSON.parse(output || "{}")) : failed(errors)
        } catch (error) {
          failed(error)
        }
      })
      // Where nothing is set up, nothing reads the input.
      hook.stdin.on("error", () => {})
      hook.stdin.end(JSON.stringify({ ...payload, cwd: directory }))
    })
  // A subagent has a session of its own, and writes as the one that started it.
  const roots = new Map()
  const rootOf = async (id) => {
    if (!roots.has(id)) {
      const parent = (await client.session.get({ path: { id } })).data?.parentID
      roots.set(id, parent ? await rootOf(parent) : id)
    }
    return roots.get(id)
  }
  // Only a message names the model.
  const models = new Map()
  // The last message of each session that an undo has taken back.
  const removed = new Map()
  const ask = async (payload) => {
    const rootID = await rootOf(payload.sessionID).catch(() => undefined)
    const id = payload.sessionID
    return run({ ...payload, rootID, model: models.get(id), removed: removed.get(id) })
  }
  // Only a tool's result can carry text, so a fault before the tool waits for that.
  const faults = new Map()

  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      // A fork is a new session that has messages already.
      const query = { path: { id: sessionID }, query: { limit: 1 } }
      const past = models.has(sessionID) ? {} : await client.session.messages(query).catch(() => ({}))
      models.set(sessionID, message.model?.modelID)
      const { context: text } = await ask({ moment: "turn", sessionID, hasPast: !!past.data?.length })
      const id = `prt_${message.id.slice(4)}x`
      const part = { id, sessionID, messageID: message.id, type: "text", text, synthetic: true }
      if (text) parts.push(part)
    },
    event: async ({ event: { type, properties } }) => {
      const sessionID = properties?.sessionID
      if (type === "message.removed") removed.set(sessionID, properties.messageID)
      if (type !== "session.idle" || roots.get(sessionID) !== sessionID) return
      const { fault: message } = await ask({ moment: "idle", sessionID })
      if (message) await client.tui.showToast({ body: { message, variant: "warning" } })
    },
    dispose: async () => {
      for (const sessionID of new Set(roots.values())) await run({ moment: "end", sessionID })
    },
    "shell.env": async ({ callID }, { env }) => {
      if (callID) env.GIT_APPLY_TAGGED_CALL = callID
    },
    "tool.execute.before": async (call, { args }) => {
      if (["read", "grep"].includes(call.tool) || !WATCHED.test(call.tool)) return
      const { denial, fault } = await ask({ ...call, moment: "before", args })
      if (denial) throw new Error(denial)
      if (fault) faults.set(call.callID, fault)
    },
    "tool.execute.after": async (call, result) => {
      if (!result || !WATCHED.test(call.tool)) return
      const { context, fault } = await ask({ ...call, moment: "after", result })
      const said = [context, fault ?? faults.get(call.callID)].filter(Boolean)
      faults.delete(call.callID)
      if (said.length && typeof result.output === "string") {
        result.output = [result.output, ...said].join("\n\n")
      }
    },
  }
}
