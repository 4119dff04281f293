-- Written by `lineage init neovim`. :Lineage traces the column under the cursor into the quickfix list.
do
  local function quickfix_items(lines)
    local items = {}
    for _, line in ipairs(lines) do
      local places = {}
      for before, number in line:gmatch("([^:,]+):(%d+)") do
        -- A path may hold spaces, so drop leading words until a file is left.
        local path = vim.trim(before)
        while path and vim.fn.filereadable(path) == 0 do
          path = path:match("^%S+%s+(.+)") or path:match("^%((.+)")
        end
        if path then
          table.insert(places, { filename = path, lnum = tonumber(number) })
        end
      end
      table.insert(items, vim.tbl_extend("force", places[1] or {}, { text = line }))
      vim.list_extend(items, places, 2)
    end
    return items
  end

  local function trace(target)
    local command = vim.list_extend({ "lineage", "--svg-outside" }, target)
    local lines = vim.fn.systemlist(command)
    if vim.v.shell_error == 3 then
      local candidates = vim.tbl_filter(function(line)
        return not line:match("^error: ") and not line:match("^warning: ")
      end, lines)
      return vim.ui.select(candidates, { prompt = "Which column?" }, function(choice)
        if choice then
          trace({ "trace", "--", choice })
        end
      end)
    end
    vim.fn.setqflist({}, " ", { title = "lineage", items = quickfix_items(lines) })
    vim.cmd("copen")
  end

  vim.api.nvim_create_user_command("Lineage", function(command)
    if vim.fn.executable("lineage") == 0 then
      vim.notify("lineage is not on PATH", vim.log.levels.ERROR)
    elseif command.args ~= "" then
      trace({ "trace", "--", command.args })
    elseif vim.bo.modified or vim.fn.filereadable(vim.fn.expand("%:p")) == 0 then
      vim.notify("Save the file first: lineage reads it from disk", vim.log.levels.WARN)
    else
      local place = ("%s:%d:%d"):format(vim.fn.expand("%:p"), vim.fn.line("."), vim.fn.col("."))
      trace({ "--at", place, "--column-unit", "byte" })
    end
  end, { nargs = "?", desc = "Trace the column under the cursor, or the one named" })
end
